//! The `default` service account may use `privileged`.

use clearance_cluster::RBAC_KINDS;
use clearance_model::rbac::Principal;
use itertools::Itertools;

use super::wide_scc_use::{self, PRIVILEGED};
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "scc-for-default-account",
    severity: Severity::Warning,
    properties: &[Property::LeftToPeople, Property::NeedsAll(&RBAC_KINDS)],
    summary: "The `default` service account may use every SCC, or `privileged`",
    explanation: "\
Every pod in the namespace that names no service account runs as `default`, so any of them can use the SCC to take \
over its node. Give the pods that need the SCC an account of their own. If an operator always runs its pods as \
`default`, keep all other workloads out of that namespace.",
    flags: &["--platform", "openshift"],
    bad: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: agent, namespace: shop}
roleRef: {kind: ClusterRole, name: 'system:openshift:scc:privileged'}
subjects: [{kind: ServiceAccount, name: default}]
",
    good: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: agent, namespace: shop}
roleRef: {kind: ClusterRole, name: 'system:openshift:scc:privileged'}
subjects: [{kind: ServiceAccount, name: agent}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let grants = wide_scc_use::grants(survey.cluster).into_iter().unique_by(|grant| grant.bound.place());
    let findings = grants.filter_map(|grant| {
        let Principal::ServiceAccount { namespace, name: "default" } = grant.bound.principal else { return None };
        let sccs =
            if grant.rule().resource_names.is_empty() { "every SCC".into() } else { format!("SCC `{PRIVILEGED}`") };
        let message = format!("the `default` account of namespace `{namespace}` may use {sccs}");
        let finding = Finding::new(&RULE, grant.bound.binding, grant.bound.place().route, message);
        Some(
            finding
                .label("every pod that names no account gets it")
                .help("run the pods that need it as an account of their own, and bind that one"),
        )
    });
    findings.collect()
}
