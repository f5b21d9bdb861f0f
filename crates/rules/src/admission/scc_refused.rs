//! No SCC that the pod may use admits it.

use clearance_model::security_policy::PolicyKind;

use crate::{
    admission::refusal,
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "scc-refused",
    severity: Severity::Error,
    properties: &[Property::Refusal, Property::SecurityRefusal],
    summary: "No SCC that the pod may use admits it",
    explanation: "\
OpenShift reports this as `unable to validate against any security context constraint`, followed by every SCC in the
cluster. The finding names the usable SCC that comes closest, the fields that it refuses, and the most restrictive SCC
that would admit the pod. A controller's pod may use only the SCCs of its service account: a grant to the person who
deploys it does not help. `clearance why` shows every candidate.
",
    flags: &["--platform", "openshift"],
    bad: "
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  securityContext: {runAsUser: 65532}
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
    refusal::finding(&RULE, judged, PolicyKind::Scc).into_iter().collect()
}
