//! The pod violates the level at which its namespace warns.

use clearance_model::level::Mode;

use crate::{
    admission::violation,
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "pod-security-warn",
    severity: Severity::Warning,
    properties: &[Property::LeftToPeople],
    summary: "The pod violates the level at which its namespace warns",
    explanation: "\
The pod is admitted, but whoever applies it gets a warning. A namespace usually warns at the level that it will enforce
next.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/warn: baseline}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  hostPID: true
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/warn: baseline}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers: [{name: web, image: web}]
",
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    violation::findings(&RULE, judged, Mode::Warn)
}
