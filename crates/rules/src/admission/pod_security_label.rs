//! A namespace's Pod Security label is invalid.

use clearance_admission::pod_security::invalid_labels;
use clearance_model::{
    level::{InvalidStandard, PolicyVersion},
    route,
};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "pod-security-label",
    severity: Severity::Error,
    properties: &[],
    summary: "A namespace's Pod Security label is invalid",
    explanation: "\
The API server refuses to create such a namespace. If the namespace already exists, Pod Security treats an invalid
`enforce` level as `restricted`, an invalid `warn` or `audit` level as `privileged`, and an invalid version as
`latest`. `clearance` judges the namespace's workloads in the same way.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: Baseline}}
",
    good: "
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: baseline}}
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let findings = survey.cluster.facts.namespaces.definitions().iter().flat_map(|namespace| {
        invalid_labels(&namespace.meta.labels).map(move |(mode, key, value, reason)| {
            let meaning = match reason {
                InvalidStandard::Version => PolicyVersion::Latest.to_string(),
                InvalidStandard::Level => mode.level_if_invalid().to_string(),
            };
            let message = format!(
                "Namespace `{}` is invalid: metadata.labels[{key}]: Invalid value: {value:?}: {reason}",
                namespace.name()
            );
            Finding::new(&RULE, namespace, route!["metadata", "labels", key], message)
                .label(format!("in an existing namespace this means `{meaning}`"))
                .help(format!("the value {reason}"))
        })
    });
    findings.collect()
}
