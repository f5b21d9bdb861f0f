//! A pod sets a sysctl that a kubelet must be told to allow.

use clearance_model::pod::pod_context;
use clearance_node::{start, start::SysctlPermission};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "sysctl-needs-consent",
    severity: Severity::Warning,
    properties: &[],
    summary: "A sysctl works only if the kubelet's configuration allows it",
    explanation: "\
A kubelet sets only the sysctls that its release counts as safe, and those in its `allowedUnsafeSysctls`. For any
other sysctl it refuses the pod with `SysctlForbidden`, and a controller then creates one failed pod after another.
`clearance` does not know your kubelets' configuration. If it allows the sysctl, waive this rule.",
    flags: &[],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext:
    sysctls: [{name: net.core.somaxconn, value: "1024"}]
  containers:
    - name: web
      image: web
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext:
    sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]
  containers:
    - name: web
      image: web
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let workload = judged.workload;
    let waiting = start::sysctls(&workload.pod, judged.view.kube_version)
        .filter(|(.., consent)| *consent == SysctlPermission::Needed);
    let findings = waiting.map(|(index, name, _)| {
        let message = format!("a kubelet refuses the pod unless it allows sysctl `{name}`");
        Finding::new(&RULE, workload, workload.pod_route(&pod_context("sysctls").to(index).to("name")), message)
            .label(format!("forbidden sysctl: {name:?} not allowlisted"))
            .help(format!("remove it, or put `{name}` into the kubelets' `allowedUnsafeSysctls`"))
    });
    findings.collect()
}
