//! The API server's validation refuses the pod.

use crate::{
    finding::{Finding, Severity},
    rules::{Check, Rule},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "invalid-pod",
    severity: Severity::Error,
    summary: "The API server's validation refuses the pod",
    explanation: "\
Some settings contradict each other or name something that the pod lacks, whatever the policy. Only the fields that
gates read are validated: `clearance` is no schema checker.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Pod
metadata: {name: agent}
spec:
  containers:
    - name: agent
      image: agent
      securityContext: {privileged: true, allowPrivilegeEscalation: false}
",
    good: "
apiVersion: v1
kind: Pod
metadata: {name: agent}
spec:
  containers:
    - name: agent
      image: agent
      securityContext: {privileged: true}
",
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let workload = judged.workload;
    let findings = judged.admission.invalid.iter().map(|invalid| {
        let message = format!("{} is invalid: {}: {}", judged.title(), invalid.route, invalid.reason);
        Finding::new(&RULE, workload, workload.pod_route(&invalid.route), message)
            .help("correct the field: no grant admits an invalid pod")
    });
    findings.collect()
}
