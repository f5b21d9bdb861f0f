//! The pod violates the level that its namespace audits.

use clearance_model::level::Mode;

use crate::{
    admission::violation,
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "pod-security-audit",
    severity: Severity::Note,
    properties: &[],
    summary: "The pod violates the level that its namespace audits",
    explanation: "\
The pod is admitted without a warning, and the violation is written to the audit log.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/audit: baseline}}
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
metadata: {name: shop, labels: {pod-security.kubernetes.io/audit: baseline}}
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
    violation::findings(&RULE, judged, Mode::Audit)
}
