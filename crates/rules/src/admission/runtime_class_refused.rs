//! The RuntimeClass plugin refuses the pod.

use clearance_admission::stages::runtime_class;

use super::stage_refusal;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "runtime-class-refused",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "The pod's RuntimeClass does not exist, or contradicts the pod",
    explanation: "\
The RuntimeClass decides `overhead`, and adds its node selector to the pod's. A pod that contradicts either is
refused. Only a live cluster or a snapshot can show that a class does not exist; with plain files it is assumed to
exist, and the report says so.
",
    flags: &[],
    bad: "
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: kata
scheduling:
  nodeSelector: {disk: hdd}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  runtimeClassName: sandbox
  nodeSelector: {disk: ssd}
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: kata
scheduling:
  nodeSelector: {disk: hdd}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  runtimeClassName: sandbox
  containers: [{name: web, image: web}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    stage_refusal::findings(&RULE, survey, runtime_class::NAME, |_, _| {
        "name a class that exists, or ask for this one to be created".into()
    })
}
