//! Deletes the policies, and the rules, roles and bindings that exist only for them.

use foldhash::HashSet;
use itertools::Itertools;
use serde_json::json;

use crate::{
    cluster::Cluster,
    gates::rbac::{self, is_stock},
    model::{
        edit::{Change, Edit},
        policy::Flavour,
        rbac::PolicyRule,
    },
    plans::migrate::{Action, Step, Target, bindings::target},
    route,
};

pub(super) fn step(cluster: &Cluster) -> Step {
    let (facts, view) = (&cluster.facts, cluster.view());
    let policies = facts.psps.iter(None).map(|policy| Action::Delete { target: Target::of("policy/v1beta1", policy) });
    let mut step = Step::new("delete-policies", "Delete the policies and their roles", policies.collect());
    let is_only_for_policies = |rule: &PolicyRule| {
        rule.resources.iter().dedup().eq([Flavour::Psp.use_request().resource])
            && Flavour::Psp.groups().iter().any(|group| rule.has_group(group))
    };
    let mut deleted = HashSet::default();
    let roles = facts.cluster_roles.iter(None).chain(facts.roles.iter(None));
    for role in
        roles.filter(|role| !is_stock(role) && !role.aggregates() && role.rules.iter().any(is_only_for_policies))
    {
        let kept = role.rules.iter().filter(|rule| !is_only_for_policies(rule)).collect_vec();
        if kept.is_empty() {
            deleted.insert(role.full_name());
            step.actions.push(Action::Delete { target: target(role) });
        } else {
            step.edits.push(Edit { place: role.place(route!["rules"]), change: Change::Set(json!(kept)) });
            step.actions.push(Action::merge(target(role), json!({"rules": kept})));
        }
    }
    let orphans = rbac::bindings(view).filter(|binding| {
        rbac::role(view, binding.namespace(), &binding.role_ref).is_some_and(|role| deleted.contains(&role.full_name()))
    });
    step.actions.extend(orphans.map(|binding| Action::Delete { target: target(binding) }));
    step
}
