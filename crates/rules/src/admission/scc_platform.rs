//! SCCs are in the input, but the platform is not OpenShift.

use clearance_model::route;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "scc-without-openshift",
    severity: Severity::Note,
    properties: &[],
    summary: "SCCs are in the input, but the platform is not OpenShift",
    explanation: "\
The input holds SecurityContextConstraints, but the run is for plain Kubernetes, where they have no effect.
",
    flags: &[],
    bad: "
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: reports}
runAsUser: {type: RunAsAny}
seLinuxContext: {type: MustRunAs}
",
    good: "
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers: [{name: web, image: web}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let cluster = survey.cluster;
    let first = cluster.facts.sccs.definitions().iter().find(|scc| cluster.is_reported(scc.origin));
    let findings = first.filter(|_| cluster.settings.openshift().is_none()).map(|scc| {
        Finding::new(&RULE, scc, route!["kind"], "the input has SCCs, and no workload was judged against them")
            .help("add `--platform openshift`")
    });
    findings.into_iter().collect()
}
