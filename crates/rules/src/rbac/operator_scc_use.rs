use clearance_access::rbac::Grant;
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
    name: "operator-cannot-grant-scc",
    severity: Severity::Warning,
    properties: &[Property::LeftToPeople, Property::NeedsAll(&RBAC_KINDS)],
    summary: "An operator writes roles and reads or edits an SCC, but lacks the `use` to grant it",
    explanation: "\
To give an SCC to its workloads, an operator writes a Role with the verb `use`. Nobody may grant a permission that \
they do not hold, so the API server refuses the Role: `attempting to grant RBAC permissions not currently held`. `get` \
and `update` on the SCC are enough to edit its `users`, but not to grant it through RBAC.
Give the operator `use` on just the SCCs that it grants.",
    flags: &[],
    bad: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: operator}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [create, update, delete]}
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [anyuid], verbs: [get, update]}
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
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [create, update, delete]}
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [anyuid], verbs: [get, use]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: shop}]
",
    check: Check::Cluster(check),
};

fn on_sccs(verb: &str) -> AccessRequest<'_> {
    AccessRequest::new(verb, "security.openshift.io", "securitycontextconstraints")
}

/// Whether a rule reads or edits SCCs on purpose, and not through a wildcard.
fn handles_sccs(rule: &PolicyRule) -> bool {
    let sccs = on_sccs("");
    rule.resources.iter().any(|resource| resource == sccs.resource)
        && rule.has_group(sccs.group)
        && ["get", "update", "patch"].iter().any(|verb| rule.has_verb(verb))
}

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let operators = operator::with_rule(survey.cluster, handles_sccs);
    let bound_by_escalation = |operator: &&OperatorAccount<'_>| {
        ["roles", "clusterroles"].iter().any(|roles| {
            let may = |verbs| operator.grant(verbs, RBAC_GROUP, roles).is_some();
            may(&["create", "update", "patch"]) && !may(&["escalate"])
        })
    };
    let writers = operators.iter().filter(bound_by_escalation);
    operator::distinct(writers.flat_map(|operator| operator.held.all().filter_map(|grant| finding(operator, &grant))))
}

fn finding<'c>(operator: &OperatorAccount<'c>, grant: &Grant<'c>) -> Option<Finding> {
    let names = &Some(grant.rule()).filter(|rule| handles_sccs(rule))?.resource_names;
    let uses = |name: &str| operator.held.allow(&on_sccs("use").named(name));
    let unusable: Vec<_> = names.iter().filter(|name| !uses(name)).cloned().collect();
    let uses_some = || operator.held.all().any(|held| uses(held.rule().resource_names.first().map_or("", |name| name)));
    let missing = |resource_names| PolicyRule { resource_names, ..PolicyRule::least_for(&on_sccs("use")) };
    let finding = if !unusable.is_empty() {
        let message = format!("{} writes roles, but cannot grant the SCC {}", operator.account, ticked(&unusable));
        operator.lacks(&RULE, grant, &missing(unusable), message)
    } else if names.is_empty() && !uses_some() {
        let message = format!("{} writes roles, but cannot grant any SCC", operator.account);
        // Only its author knows which, and `use` on all of them would include `privileged`.
        operator.lacks(&RULE, grant, &missing(vec!["NAME".into()]), message).fix(None)
    } else {
        return None;
    };
    Some(finding.label("`use` is missing, and nobody may grant what they do not hold"))
}
