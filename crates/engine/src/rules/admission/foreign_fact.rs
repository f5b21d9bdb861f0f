//! A verdict rests on an object of another chart or overlay.

use itertools::Itertools;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    route,
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "fact-from-elsewhere",
    severity: Severity::Note,
    summary: "A verdict rests on an object of another chart or overlay",
    explanation: "\
Charts and overlays that are no alternatives of each other are taken to be in one cluster. This names the Namespace, the \
SCC or the grant that decides a verdict and that comes with another one than the workload. If the two are never installed \
together, check each alone.",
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
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let facts = judged.admission.foreign_facts();
    if facts.is_empty() {
        return Vec::new();
    }
    let names = facts.iter().map(|fact| fact.full_name()).join(" and ");
    let message = format!("the verdict on {} rests on {names}, from another chart or overlay", judged.title());
    let finding = Finding::new(&RULE, judged.workload, route!["metadata", "name"], message);
    let finding = facts.iter().fold(finding, |finding, fact| {
        finding.related(fact.place(route!["metadata", "name"]), "taken to be installed too")
    });
    vec![finding.help("if the two are never in one cluster, check each alone")]
}
