//! The Priority plugin refuses the pod.

use clearance_admission::stages::priority;

use super::stage_refusal;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "priority-refused",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "The pod's PriorityClass does not exist, or gives another priority",
    explanation: "\
The PriorityClass decides `priority` and `preemptionPolicy`, and a pod that sets other values is refused. Only a live
cluster or a snapshot can show that a class does not exist; with plain files it is assumed to exist, and the report
says so.
",
    flags: &[],
    bad: "
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  priorityClassName: high
  priority: 5
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  priorityClassName: high
  containers: [{name: web, image: web}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    stage_refusal::findings(&RULE, survey, priority::NAME, |_, _| {
        "name a class that exists, or ask for this one to be created".into()
    })
}
