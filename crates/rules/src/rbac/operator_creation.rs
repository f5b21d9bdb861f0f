//! An operator lacks a permission that it needs to make the pods of a resource.

use clearance_admission::stages::operator;
use clearance_cluster::RBAC_KINDS;
use clearance_model::{operated::Evidence, route};
use itertools::Itertools;

use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "operator-cannot-create",
    severity: Severity::Warning,
    properties: &[Property::Refusal, Property::NeedsAll(&RBAC_KINDS)],
    summary: "An operator lacks permission to create the workload of a custom resource",
    explanation: "\
The API server accepts the custom resource, but no pods appear, and the refusal shows only in the operator's log. In \
the pods' namespace, the operator needs `create` on the Deployment or other controller, and `use` on any SCC that it \
grants to the pods.
The finding is an error if the facts are a whole cluster's. With plain files it is a warning, since another file may \
hold the grant.",
    flags: &[],
    bad: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: keda}
rules:
  - {apiGroups: [keda.sh], resources: [scaledjobs, scaledjobs/status], verbs: [watch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: keda}
roleRef: {kind: ClusterRole, name: keda}
subjects: [{kind: ServiceAccount, name: operator, namespace: keda}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: mail, namespace: shop}
spec: {jobTargetRef: {template: {spec: {containers: [{name: mail, image: mail}]}}}}
",
    good: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: keda}
rules:
  - {apiGroups: [keda.sh], resources: [scaledjobs, scaledjobs/status], verbs: [watch, update]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: keda}
roleRef: {kind: ClusterRole, name: keda}
subjects: [{kind: ServiceAccount, name: operator, namespace: keda}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledJob
metadata: {name: mail, namespace: shop}
spec: {jobTargetRef: {template: {spec: {containers: [{name: mail, image: mail}]}}}}
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let built = survey
        .reported()
        .filter(|judged| judged.workload.built().is_some_and(|built| built.evidence != Evidence::Cluster));
    let findings = built.filter_map(|judged| {
        let (workload, account) = (judged.workload, operator::account(judged.workload)?);
        let lacking = operator::rights(judged.view, workload)
            .into_iter()
            .filter(|right| right.is_allowed == Some(false))
            .collect_vec();
        let (actions, rules) = (
            lacking.iter().map(|right| &right.action).join(", or "),
            lacking.iter().map(|right| &right.rule).join(" and "),
        );
        let message = format!("the operator of {} `{}` may not {actions}", workload.kind, workload.name());
        let is_certain = judged.trace.refusals().any(|(stage, _)| stage == operator::NAME);
        let finding = Finding::new(&RULE, workload, route!["metadata", "name"], message)
            .label(format!("its operator runs as ServiceAccount {}/{}", account.namespace, account.name))
            .help(format!("give that account {rules} in namespace `{}`", workload.namespace()));
        (!lacking.is_empty()).then(|| finding.severity(if is_certain { Severity::Error } else { Severity::Warning }))
    });
    findings.unique_by(|finding| (finding.label.place.origin, finding.help.clone())).collect()
}
