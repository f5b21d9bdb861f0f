//! No PodSecurityPolicy that the pod may use admits it.

use clearance_model::security_policy::PolicyKind;

use crate::{
    admission::refusal,
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "psp-refused",
    severity: Severity::Error,
    properties: &[Property::Refusal, Property::SecurityRefusal],
    summary: "No PodSecurityPolicy that the pod may use admits it",
    explanation: "\
A pod needs a PodSecurityPolicy that admits it, and that its service account or its creator may `use`. Otherwise the
API server says `PodSecurityPolicy: unable to admit pod`. The rule applies below Kubernetes 1.25, when at least one
PodSecurityPolicy is among the facts.
",
    flags: &["--kube-version", "1.24", "--as", "admin", "--as-group", "system:masters"],
    bad: "
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata: {name: plain}
spec:
  volumes: [projected]
  runAsUser: {rule: RunAsAny}
  seLinux: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  hostPID: true
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata: {name: plain}
spec:
  volumes: [projected]
  runAsUser: {rule: RunAsAny}
  seLinux: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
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
    refusal::finding(&RULE, judged, PolicyKind::Psp).into_iter().collect()
}
