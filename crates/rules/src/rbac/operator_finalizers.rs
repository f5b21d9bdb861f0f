use clearance_access::rbac::Grant;
use clearance_cluster::RBAC_KINDS;
use clearance_model::{access_request::AccessRequest, rbac::PolicyRule, wording::ticked};
use itertools::{Itertools, iproduct};

use super::{operator, operator::OperatorAccount};
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "operator-missing-finalizers",
    severity: Severity::Warning,
    properties: &[Property::LeftToPeople, Property::NeedsAll(&RBAC_KINDS)],
    summary: "An operator cannot make its custom resource the owner of what it creates",
    explanation: "\
Operators give the objects that they create an owner reference with `blockOwnerDeletion`. The \
OwnerReferencesPermissionEnforcement plugin refuses that unless the operator has `update` on the owner's `finalizers`: \
`cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on`. OpenShift turns \
the plugin on, so an operator that works on other clusters can fail there.
The rule runs on OpenShift, and where the control plane enables the plugin. It covers each custom resource that the \
operator watches and appears to reconcile.",
    flags: &["--platform", "openshift"],
    bad: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: operator}
rules:
  - {apiGroups: [shop.example], resources: [stores], verbs: [get, list, watch]}
  - {apiGroups: [shop.example], resources: [stores/status], verbs: [update]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, update, delete]}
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
  - {apiGroups: [shop.example], resources: [stores], verbs: [get, list, watch]}
  - {apiGroups: [shop.example], resources: [stores/status], verbs: [update]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create, update, delete]}
  - {apiGroups: [shop.example], resources: [stores/finalizers], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: shop}]
",
    check: Check::Cluster(check),
};

/// What every controller creates, and gives no owner.
const UNOWNED: [&str; 6] = [
    "events",
    "leases",
    "tokenreviews",
    "subjectaccessreviews",
    "selfsubjectaccessreviews",
    "localsubjectaccessreviews",
];

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let cluster = survey.cluster;
    let plugin = cluster.control_plane.plugin("OwnerReferencesPermissionEnforcement");
    if cluster.settings.openshift().is_none() && plugin != Some(true) {
        return Vec::new();
    }
    let watches = |rule: &PolicyRule| rule.has_verb("watch") && rule.api_groups.iter().any(|group| is_custom(group));
    let operators = operator::with_rule(cluster, watches);
    let creating =
        operators.iter().filter(|operator| operator.held.all().any(|grant| creates_children(operator, &grant)));
    operator::distinct(creating.flat_map(|operator| operator.held.all().filter_map(|grant| finding(operator, &grant))))
}

/// Whether the grant is the operator's own, and lets it create objects other than the resources that it reconciles.
fn creates_children(operator: &OperatorAccount<'_>, grant: &Grant<'_>) -> bool {
    let rule = grant.rule();
    let is_child = |(group, resource): (&clearance_model::Text, &clearance_model::Text)| {
        let is_reconciled = is_custom(group) && resource != "*" && reconciles(operator, group, resource);
        !resource.contains('/') && !UNOWNED.contains(&resource.as_str()) && !is_reconciled
    };
    let is_own = grant.bound.principal == operator.account;
    is_own && rule.has_verb("create") && iproduct!(&rule.api_groups, &rule.resources).any(is_child)
}

fn is_custom(group: &str) -> bool {
    group.contains('.') && !group.ends_with(".k8s.io") && !group.ends_with(".openshift.io")
}

fn finding<'c>(operator: &OperatorAccount<'c>, grant: &Grant<'c>) -> Option<Finding> {
    let rule = Some(grant.rule()).filter(|rule| rule.has_verb("watch"))?;
    let watched = iproduct!(&rule.api_groups, &rule.resources).filter(|(group, resource)| {
        is_custom(group) && !resource.contains(['/', '*']) && reconciles(operator, group, resource)
    });
    let finalizers = watched.map(|(group, resource)| (group, format!("{resource}/finalizers")));
    let (held, lacking): (Vec<_>, Vec<_>) =
        finalizers.partition(|(group, finalizers)| operator.grant(&["update"], group, finalizers).is_some());
    // An author who lists `finalizers` for a few resources of many has chosen the owners, and forgotten none.
    if lacking.is_empty() || (1..lacking.len()).contains(&held.len()) {
        return None;
    }
    let (groups, resources): (Vec<_>, Vec<_>) = lacking.into_iter().unzip();
    let missing = PolicyRule {
        api_groups: groups.into_iter().unique().cloned().collect(),
        resources: resources.iter().unique().map(Into::into).collect(),
        ..PolicyRule::least_for(&AccessRequest::new("update", "", ""))
    };
    let message = format!("{} creates objects but may not update {}", operator.account, ticked(&missing.resources));
    let label = "owner references to this resource will be refused";
    Some(operator.lacks(&RULE, grant, &missing, message).label(label))
}

/// Whether the operator appears to own the resource, and not merely to read or create it. Reporting its status says
/// so. An operator that reports on nothing is taken to own what it watches.
fn reconciles(operator: &OperatorAccount<'_>, group: &str, resource: &str) -> bool {
    let reports_on_any = || {
        let mut rules = operator.held.all().map(|grant| grant.rule());
        rules.any(|rule| {
            let is_telling = |held: &clearance_model::Text| held.ends_with("/status") || held.ends_with("/finalizers");
            rule.api_groups.iter().any(|group| is_custom(group)) && rule.resources.iter().any(is_telling)
        })
    };
    let is_defined = || operator.view.facts.custom_resources.get(None, "", &format!("{resource}.{group}")).is_some();
    let is_child = || operator.grant(&["create"], group, resource).is_some() && !is_defined();
    operator.grant(&["update", "patch"], group, &format!("{resource}/status")).is_some()
        || !(reports_on_any() || is_child())
}
