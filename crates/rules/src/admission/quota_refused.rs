//! A ResourceQuota refuses the pod.

use clearance_admission::stages::resource_quota;

use super::stage_refusal;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "quota-refused",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "A ResourceQuota refuses the pod",
    explanation: "\
A quota on CPU or memory refuses a pod if any container, including an init container, does not set the request or
limit that the quota counts. It also refuses a pod that does not fit into what is left. A quota read from a cluster
has its current usage in `status.used`; a quota without a status counts as unused. For replicas that fit one by one
but not together, see `quota-too-small`.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: ResourceQuota
metadata: {name: team, namespace: shop}
spec:
  hard: {limits.memory: 8Gi}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  initContainers: [{name: wait, image: wait}]
  containers: [{name: web, image: web, resources: {requests: {memory: 256Mi}, limits: {memory: 1Gi}}}]
",
    good: "
apiVersion: v1
kind: ResourceQuota
metadata: {name: team, namespace: shop}
spec:
  hard: {limits.memory: 8Gi}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  initContainers: [{name: wait, image: wait, resources: {limits: {memory: 1Gi}}}]
  containers: [{name: web, image: web, resources: {requests: {memory: 256Mi}, limits: {memory: 1Gi}}}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    stage_refusal::findings(&RULE, survey, resource_quota::NAME, |_, denial| {
        let is_unspecified = denial.grounds.iter().all(|ground| ground.cause.route.0.contains(&"resources".into()));
        let help = match is_unspecified {
            true => "set it on the container, or give the namespace a LimitRange with a default",
            false => "request less, or ask for a larger quota",
        };
        help.into()
    })
}
