//! A verdict depends on an object from another chart or overlay.

use clearance_model::{route, route::Place};
use itertools::Itertools;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::{Judged, Survey},
};

pub static RULE: Rule = Rule {
    name: "fact-from-elsewhere",
    severity: Severity::Note,
    properties: &[],
    summary: "A verdict depends on an object from another chart or overlay",
    explanation: "\
`clearance` assumes that all charts and overlays in the input go into one cluster, unless they are alternatives, such \
as two overlays of one base. So a Namespace, an SCC, a grant, a limit or a policy from one chart can decide the \
verdict on another chart's workload. This note names that object. If the two are never installed together, check each \
separately.",
    flags: &["--platform", "openshift"],
    bad: "
apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: web}
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      securityContext: {runAsUser: 0}
      containers: [{name: web, image: web}]
---
apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: jobs}
objects:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: RoleBinding
    metadata: {name: anyuid}
    roleRef: {kind: ClusterRole, name: 'system:openshift:scc:anyuid'}
    subjects: [{kind: ServiceAccount, name: default}]
",
    good: "
apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: web}
objects:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers: [{name: web, image: web}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    if survey.cluster.scopes.rendered.is_empty() {
        return Vec::new();
    }
    survey.reported().filter_map(finding).collect()
}

fn finding(judged: &Judged<'_>) -> Option<Finding> {
    let (trace, objects) = (&judged.trace, judged.trace.foreign_facts());
    let mut facts =
        objects.iter().map(|fact| (fact.full_name().to_string(), fact.place(route!["metadata", "name"]))).collect_vec();
    if let Some((stage, denial)) = trace.refusal() {
        let of_policies = trace.policies.iter().filter(|one| Some(&one.policy) == denial.policy.as_ref());
        let mut places =
            denial.grounds.iter().flat_map(|ground| &ground.set_by).chain(of_policies.map(|one| &one.source));
        let is_new = |place: &&Place| {
            judged.view.is_foreign(place.origin) && objects.iter().all(|one| one.origin != place.origin)
        };
        let name =
            || denial.policy.as_ref().map_or(format!("a setting for {}", stage.0), |policy| format!("`{policy}`"));
        facts.extend(places.find(is_new).map(|place| (name(), place.clone())));
    }
    let names = Some(facts.iter().map(|(name, _)| name).join(" and ")).filter(|names| !names.is_empty())?;
    let message = format!("the verdict on {} rests on {names}, from another chart or overlay", judged.title());
    let finding = Finding::new(&RULE, judged.workload, route!["metadata", "name"], message);
    let finding = facts
        .into_iter()
        .fold(finding, |finding, (_, place)| finding.related(place, "assumed to be in the same cluster"));
    Some(finding.help("if the two are never in one cluster, check each separately"))
}
