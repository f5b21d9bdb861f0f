//! The API server's validation refuses the pod.

use clearance_admission::{Ground, stages::validation};
use clearance_model::route::Route;

use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "invalid-pod",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "The API server's validation refuses the pod",
    explanation: "\
Some settings are malformed, contradict each other or name something that the pod lacks, whatever the policy. A
request may also be above a limit that a LimitRange filled in. The common fields are validated, and not every one.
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
    if workload.is_running_alone() {
        return Vec::new();
    }
    let finding = |place, field: &Route, reason: &str| {
        Finding::new(&RULE, workload, place, format!("{} is invalid: {field}: {reason}", judged.title()))
            .help("correct the field: no grant admits an invalid pod")
    };
    let own = judged.trace.own_refusal().filter(|(stage, _)| *stage == validation::NAME && !workload.is_pod());
    let own = own.into_iter().flat_map(|(_, denial)| &denial.grounds);
    let own = own.map(|Ground { cause, text, .. }| {
        Finding::new(&RULE, workload, cause.route.clone(), format!("{} is invalid: {text}", judged.title()))
            .help("correct the field: no grant admits an invalid pod")
    });
    let of_pod = judged.trace.invalid.iter();
    own.chain(of_pod.map(|invalid| finding(workload.pod_route(&invalid.route), &invalid.route, &invalid.reason)))
        .collect()
}
