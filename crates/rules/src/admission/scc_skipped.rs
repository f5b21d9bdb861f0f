//! A workload is in a namespace where no SCC applies.

use clearance_admission::scc::is_system_namespace;
use clearance_model::route;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "scc-skipped",
    severity: Severity::Warning,
    properties: &[],
    summary: "A workload is in a namespace where no SCC applies",
    explanation: "\
OpenShift skips SCC admission in `default`, `kube-system`, `kube-public`, `openshift`, `openshift-infra`,
`openshift-node` and every namespace with an `openshift.io/run-level` label of 0 or 1. No SCC checks a pod there, or
assigns it a UID and an SELinux level, so it behaves differently from the same pod in an ordinary project.
",
    flags: &["--platform", "openshift"],
    bad: "
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: default}
spec:
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers: [{name: web, image: web}]
",
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let workload = judged.workload;
    if judged.view.settings.openshift().is_none() || !is_system_namespace(judged.view, workload) {
        return Vec::new();
    }
    let message = format!("no SCC applies to {} in namespace `{}`", judged.title(), workload.namespace());
    let finding = Finding::new(&RULE, workload, route!["metadata", "namespace"], message);
    vec![finding.label("OpenShift skips SCC admission here").help("deploy it to a project of its own")]
}
