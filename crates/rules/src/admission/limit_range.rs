//! A LimitRange refuses the pod.

use clearance_admission::stages::limit_ranger;

use super::stage_refusal;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "limit-range",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "A LimitRange refuses the pod",
    explanation: "\
A LimitRange first fills in the requests and limits that a container leaves out. It then checks each container,
including init containers, and the pod's total against its bounds. If it has a `max` and no `default`, the `max` is
also the default limit.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: LimitRange
metadata: {name: sizes, namespace: shop}
spec:
  limits: [{type: Container, max: {memory: 1Gi}}]
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers: [{name: web, image: web, resources: {requests: {memory: 256Mi}, limits: {memory: 2Gi}}}]
",
    good: "
apiVersion: v1
kind: LimitRange
metadata: {name: sizes, namespace: shop}
spec:
  limits: [{type: Container, max: {memory: 1Gi}}]
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers: [{name: web, image: web, resources: {requests: {memory: 256Mi}, limits: {memory: 1Gi}}}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    stage_refusal::findings(&RULE, survey, limit_ranger::NAME, |_, _| {
        "change the containers' `resources` until their total fits, or ask for a wider LimitRange".into()
    })
}
