//! Deletes the policies, and the rules, roles and bindings that exist only for them.

use clearance_access::{rbac, rbac::is_stock};
use clearance_cluster::Cluster;
use clearance_model::{
    edit::{Change, Edit},
    rbac::PolicyRule,
    route,
    security_policy::PolicyKind,
};
use foldhash::HashSet;
use itertools::Itertools;
use serde_json::json;

use crate::migrate::{PlanAction, PlanStep, PlanTarget, bindings::target};

pub(super) fn step(cluster: &Cluster) -> PlanStep {
    let (facts, view) = (&cluster.facts, cluster.view());
    let policies =
        facts.psps.iter(None).map(|policy| PlanAction::Delete { target: PlanTarget::of("policy/v1beta1", policy) });
    let mut step = PlanStep::new("delete-policies", "Delete the policies and their roles", policies.collect());
    let is_only_for_policies = |rule: &PolicyRule| {
        rule.resources.iter().dedup().eq([PolicyKind::Psp.use_request().resource])
            && PolicyKind::Psp.groups().iter().any(|group| rule.has_group(group))
    };
    let mut deleted = HashSet::default();
    let roles = facts.cluster_roles.iter(None).chain(facts.roles.iter(None));
    for role in
        roles.filter(|role| !is_stock(role) && !role.aggregates() && role.rules.iter().any(is_only_for_policies))
    {
        let kept = role.rules.iter().filter(|rule| !is_only_for_policies(rule)).collect_vec();
        if kept.is_empty() {
            deleted.insert(role.full_name());
            step.actions.push(PlanAction::Delete { target: target(role) });
        } else {
            step.edits.push(Edit { place: role.place(route!["rules"]), change: Change::Set(json!(kept)) });
            step.actions.push(PlanAction::merge(target(role), json!({"rules": kept})));
        }
    }
    let orphans = rbac::bindings(view).filter(|binding| {
        rbac::role(view, binding.namespace(), &binding.role_ref).is_some_and(|role| deleted.contains(&role.full_name()))
    });
    step.actions.extend(orphans.map(|binding| PlanAction::Delete { target: target(binding) }));
    step
}
