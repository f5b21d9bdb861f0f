//! The API server's validation refuses the pod.

use clearance_api::pod::typed::Invalid;

use super::flaws;
use crate::{
    Survey,
    finding::{Check, Finding, Property, Rule, Severity},
};

pub static RULE: Rule = Rule {
    name: "invalid-pod",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "The API server's validation refuses the pod",
    explanation: "\
A setting is malformed, contradicts another, or refers to something that the pod lacks, such as a mount of an
undefined volume. The API server refuses that under any policy. A pod is also invalid if a request is above the limit
that a LimitRange filled in. The rule covers the fields of the pod's controller too.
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
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let of_workloads = flaws::each(survey, flaws::is_invalid).filter(|(traced, _)| traced.workload().is_some());
    let own = of_workloads.map(|(traced, flaw)| flaws::invalid(&RULE, traced, flaw));
    let of_pods = survey.reported().filter(|judged| !judged.workload.is_running_alone()).flat_map(|judged| {
        judged.trace.invalid.iter().filter_map(move |Invalid { route, reason }| {
            let place = judged.workload.pod_route(route);
            let is_told = judged.trace.flaws.iter().any(|flaw| flaw.route == place);
            let message = || format!("{} is invalid: {route}: {reason}", judged.title());
            (!is_told).then(|| Finding::new(&RULE, judged.workload, place, message()).help("correct the field"))
        })
    });
    own.chain(of_pods).collect()
}
