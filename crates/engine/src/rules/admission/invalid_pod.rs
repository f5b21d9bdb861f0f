//! The API server's validation refuses the pod.

use crate::{
    finding::{Check, Finding, Rule, Severity},
    gates::validation,
    route::Route,
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "invalid-pod",
    severity: Severity::Error,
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
    let particulars = judged.view.cluster.particulars(workload).into_iter();
    let own = particulars.flat_map(|particulars| validation::flaws(judged.view.cluster, &particulars.details));
    let own =
        own.filter(|flaw| flaw.is_of_controller).map(|flaw| finding(flaw.route.clone(), &flaw.route, &flaw.reason));
    let of_pod = judged.admission.invalid.iter();
    own.chain(of_pod.map(|invalid| finding(workload.pod_route(&invalid.route), &invalid.route, &invalid.reason)))
        .collect()
}
