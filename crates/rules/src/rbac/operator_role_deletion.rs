use clearance_cluster::RBAC_KINDS;
use clearance_model::{
    access_request::AccessRequest,
    rbac::{PolicyRule, RBAC_GROUP},
    wording::ticked,
};

use super::{operator, operator::OperatorAccount};
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "operator-cannot-delete-roles",
    severity: Severity::Warning,
    properties: &[Property::LeftToPeople, Property::NeedsAll(&RBAC_KINDS)],
    summary: "An operator may create roles or bindings but not delete them",
    explanation: "\
If the operator deletes its roles and bindings in a finalizer, the request is refused and the finalizer stays, so the \
custom resource and its namespace hang in `Terminating`. If the operator ignores the error, it leaves grants behind.
Add `delete`. If every role that the operator creates has an owner reference, the garbage collector removes the roles, \
and you can waive this rule.",
    flags: &[],
    bad: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: operator}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: shop}]
",
    good: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: operator}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [get, create, update, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: shop}]
",
    check: Check::Cluster(check),
};

const RESOURCES: [&str; 2] = ["roles", "rolebindings"];

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let creates = |rule: &PolicyRule| {
        RESOURCES.iter().any(|resource| rule.allows(&AccessRequest::new("create", RBAC_GROUP, resource)))
    };
    operator::distinct(operator::with_rule(survey.cluster, creates).iter().filter_map(finding))
}

fn finding(operator: &OperatorAccount<'_>) -> Option<Finding> {
    // `create` cannot be limited to names, so a careful role limits only `delete`.
    let deletes = |resource| {
        let request = AccessRequest::new("", RBAC_GROUP, resource);
        operator.held.all().map(|grant| grant.rule()).any(|rule| {
            (rule.has_verb("delete") || rule.has_verb("deletecollection"))
                && rule.has_group(RBAC_GROUP)
                && rule.has_resource(&request)
        })
    };
    let creates = |resource| operator.grant(&["create"], RBAC_GROUP, resource);
    let stuck: Vec<_> =
        RESOURCES.into_iter().filter(|resource| creates(resource).is_some() && !deletes(resource)).collect();
    let grant = creates(stuck.first()?)?;
    let message = format!("{} may create {} but not delete them", operator.account, ticked(&stuck));
    let resources = stuck.into_iter().map(Into::into).collect();
    let missing = PolicyRule { resources, ..PolicyRule::least_for(&AccessRequest::new("delete", RBAC_GROUP, "")) };
    Some(operator.lacks(&RULE, &grant, &missing, message).label("a finalizer that removes them will hang"))
}
