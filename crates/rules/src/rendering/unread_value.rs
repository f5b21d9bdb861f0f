//! A value that its chart never reads.

use clearance_model::{
    route::{Route, Step},
    unjudged::ShortfallKind,
};

use super::shortfalls;
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "unread-value",
    severity: Severity::Warning,
    properties: &[],
    summary: "The chart never reads a value",
    explanation: "\
Helm ignores a value that no template reads, so a misspelt key changes nothing and gives no error. A value is reported \
only if no template names its key, and the chart renders to the same bytes without it. In a values file that several \
charts share, a value is reported only if none of them reads it. The examples need the chart of `examples/upgrade`.",
    flags: &[],
    bad: "
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: orders, namespace: shop}
spec:
  chart: {spec: {chart: examples/upgrade/chart, sourceRef: {kind: GitRepository, name: flux-system}}}
  values: {replica: 3}
",
    good: "
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: orders, namespace: shop}
spec:
  chart: {spec: {chart: examples/upgrade/chart, sourceRef: {kind: GitRepository, name: flux-system}}}
  values: {replicas: 3}
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let findings = shortfalls::distinct(survey.cluster).filter_map(|(object, one)| {
        let ShortfallKind::UnreadValue(keys) = &one.kind else { return None };
        let step = |key: &String| key.parse::<usize>().map_or_else(|_| Step::from(key.as_str()), Step::Index);
        let finding = Finding::new(&RULE, &object, Route(keys.iter().map(step).collect()), &one.gap.reason);
        Some(finding.reason(&one.gap.reason).help(&one.gap.cure))
    });
    findings.collect()
}
