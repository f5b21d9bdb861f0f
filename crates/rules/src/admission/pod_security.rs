//! Pod Security refuses the pod.

use clearance_admission::pod_security::Basis;
use clearance_model::{level::Mode, route};

use crate::{
    admission::violation,
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "pod-security",
    severity: Severity::Error,
    properties: &[Property::Refusal, Property::SecurityRefusal],
    summary: "Pod Security refuses the pod",
    explanation: "\
The namespace enforces a level that the pod does not meet. Pod Security judges pods only: a Deployment is accepted,
and its pods are then refused, which shows only in the events of its ReplicaSet.

Change the fields that the finding names. Where the workload needs them, give it a namespace of its own with the
strictest level that admits it.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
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
metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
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
    let verdict = &judged.pod_security;
    let standard = verdict.policy.modes.enforce;
    let mut findings = violation::findings(&RULE, judged, Mode::Enforce);
    if judged.workload.is_running_alone() && judged.view.settings.level.is_none() {
        let note = "the pod is running, so it was admitted; it would be refused if it were created again";
        findings = findings.into_iter().map(|finding| finding.severity(Severity::Warning).note(note)).collect();
    }
    // What all of a workload's violations share is said once.
    if let Some(mut last) = findings.pop() {
        if !judged.workload.is_pod() || judged.workload.built().is_some() {
            last = last.note(format!("the {} itself is accepted; its pods are then refused", judged.workload.kind));
        }
        let enforced = format!("enforces `{standard}`");
        findings.push(match (verdict.policy.basis, verdict.policy.namespace) {
            (Basis::Label, Some(namespace)) => {
                last.related(namespace.place(route!["metadata", "labels", Mode::Enforce.level_label()]), enforced)
            }
            (Basis::Configuration(defaults), _) => {
                last.related(defaults.place(route!["defaults", "enforce"]), enforced)
            }
            _ => last,
        });
    }
    findings
}
