//! Two files define the same cluster fact differently.

use clearance_model::route;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "conflicting-definitions",
    severity: Severity::Note,
    properties: &[],
    summary: "Two files define the same cluster fact differently",
    explanation: "\
Alternative installs often repeat a Role or a Namespace. A workload uses the definition in its own file, or else the
one in the file whose path sorts last. If the definitions differ, that choice can decide a verdict.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
",
    good: "
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    // Replacing a built-in or `--with` fact is what the input is for.
    let conflicts = survey.cluster.facts.conflicts().into_iter();
    let conflicts = conflicts.filter(|[other, _]| survey.cluster.is_reported(other.origin));
    let findings = conflicts.map(|[other, last]| {
        let label = if other.origin.source == last.origin.source {
            "replaced"
        } else {
            "only this file's workloads see this one"
        };
        Finding::new(
            &RULE,
            &other,
            route!["metadata", "name"],
            format!("{} is defined again, differently", other.full_name()),
        )
        .label(label)
        .related(last.place(route!["metadata", "name"]), "all other workloads see this one")
        .help("check each alternative install by itself")
    });
    findings.collect()
}
