//! A release or an application cannot be rendered, here or in the cluster.

use clearance_cluster::Cluster;
use clearance_model::{route, unjudged::ShortfallKind};

use super::shortfalls;
use crate::finding::{Check, Finding, Rule, Severity};

pub static RULE: Rule = Rule {
    name: "render-failed",
    severity: Severity::Error,
    properties: &[],
    summary: "A release or an application cannot be rendered",
    explanation: "\
The object's `path` does not exist, a template or a patch is broken, or the chart refuses its values. Flux or Argo CD \
would fail in the same way, and deploy nothing from it. The message is the renderer's own. If the failure may be \
caused by a value that only the cluster has, the finding is `not-judged` instead.",
    flags: &[],
    bad: "
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shops, namespace: argocd}
spec:
  generators:
    - matrix:
        generators: [{list: {elements: []}}]
",
    good: "
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shops, namespace: argocd}
spec:
  generators:
    - list: {elements: []}
",
    check: Check::Cluster(|survey| findings(survey.cluster)),
};

pub(crate) fn findings(cluster: &Cluster) -> Vec<Finding> {
    let failed = shortfalls::distinct(cluster).filter(|(_, one)| one.kind == ShortfallKind::Failed);
    let findings = failed.map(|(object, one)| {
        let message = format!("{} cannot be deployed: {}", object.full_name(), one.gap.reason);
        let finding = Finding::new(&RULE, &object, route!["metadata", "name"], message).help(&one.gap.cure);
        finding.reason(&one.gap.reason).severity(shortfalls::severity(cluster, &object))
    });
    findings.collect()
}
