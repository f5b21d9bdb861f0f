//! The facts cannot decide which policy admits the pod.

use clearance_admission::scc::SccOutcome;
use clearance_model::{operated::Leeway, route, route::Route};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "admission-unknown",
    severity: Severity::Warning,
    properties: &[],
    summary: "The facts cannot decide which policy admits the pod",
    explanation: "\
If a pod sets an ID or an SELinux level that may belong to its OpenShift project's range, only the Namespace's real
annotations can decide the verdict. The verdict is also open if only a webhook or ABAC authorizer could grant the
policy that the pod needs. In both cases it is `unknown` (`admitted` is `null` in JSON).
",
    flags: &["--platform", "openshift"],
    bad: "
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  securityContext: {runAsUser: 1000700000}
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations: {openshift.io/sa.scc.uid-range: 1000700000/10000}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  securityContext: {runAsUser: 1000700000}
  containers: [{name: web, image: web}]
",
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let missing = match (judged.trace.unread_namespace, judged.trace.scc.as_ref().map(|verdict| &verdict.outcome)) {
        _ if judged.workload.is_running_alone() => return Vec::new(),
        (Some(forbidden), _) => forbidden.to_string(),
        (None, Some(SccOutcome::Unknown(missing))) => missing.clone(),
        _ => return Vec::new(),
    };
    let help = match judged.workload.built().and_then(|built| built.open_to(Leeway::ChooseAccount)) {
        Some(account) if account == missing => {
            "no SCC of the `default` account admits it; `clearance why` names the least SCC that does"
        }
        _ => "pass the missing facts with `--with`, or leave IDs and levels for the SCC to fill in",
    };
    vec![finding(&RULE, judged, route!["spec", "securityContext"], &missing, help)]
}

/// The finding for a verdict that depends on what is `missing`.
pub(super) fn finding(rule: &'static Rule, judged: &Judged<'_>, field: Route, missing: &str, help: &str) -> Finding {
    let message = format!("whether {} is admitted depends on {missing}", judged.title());
    Finding::new(rule, judged.workload, judged.workload.pod_route(&field), message).help(match judged.view.snapshot() {
        Some(snapshot) if !snapshot.forbidden.is_empty() => "read the cluster as a user who may list what is missing",
        _ => help,
    })
}
