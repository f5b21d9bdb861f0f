//! From a binding to its rules, through aggregation.

use std::sync::OnceLock;

use clearance_cluster::View;
use clearance_model::{
    Object, Text,
    rbac::{Role, RoleRef},
};
use foldhash::HashSet;
use itertools::Itertools;

use super::bootstrap;

/// The role that a binding in `namespace` means by `reference`. `namespace` is empty for a ClusterRoleBinding.
pub fn role<'c>(view: View<'c>, namespace: &str, reference: &RoleRef) -> Option<&'c Object<Role>> {
    match reference.kind.as_str() {
        "ClusterRole" => cluster_role(view, &reference.name),
        "Role" if !namespace.is_empty() => {
            let defined = view.cluster.facts.roles.get(view.source, namespace, &reference.name);
            defined.or_else(|| built_in(view, namespace, &reference.name))
        }
        _ => None,
    }
}

fn cluster_role<'c>(view: View<'c>, name: &str) -> Option<&'c Object<Role>> {
    view.cluster.facts.cluster_roles.get(view.source, "", name).or_else(|| built_in(view, "", name))
}

fn built_in(view: View<'_>, namespace: &str, name: &str) -> Option<&'static Object<Role>> {
    bootstrap(&view).role(namespace, name).filter(|role| !view.has_listed(role.kind, namespace))
}

/// The roles whose written rules make up `role`: itself, or those that it aggregates, however deeply.
pub fn sources<'c>(view: View<'c>, role: &'c Object<Role>) -> Vec<&'c Object<Role>> {
    if !is_aggregated(role) {
        return vec![role];
    }
    let (mut sources, mut pending) = (Vec::new(), vec![role]);
    let mut seen = HashSet::from_iter([role.name()]);
    while let Some(role) = pending.pop() {
        let members = members(view, role);
        if keeps_own_rules(role, &members) {
            sources.push(role);
        }
        pending.extend(members.into_iter().rev().filter(|member| seen.insert(member.name())));
    }
    sources
}

fn is_aggregated(role: &Object<Role>) -> bool {
    role.aggregates() && role.namespace().is_empty()
}

/// The controller overwrites an aggregating role's rules, unless it has none to write. And the rules of a role that
/// was read from a server are the sum of members that were not read with it.
fn keeps_own_rules(role: &Object<Role>, members: &[&Object<Role>]) -> bool {
    let from_server = |role: &Object<Role>| !role.meta.uid.is_empty();
    members.iter().all(|member| member.rules.is_empty() && !member.aggregates())
        || (from_server(role) && !members.iter().any(|member| from_server(member)))
}

/// The other ClusterRoles that `role` selects.
fn members<'c>(view: View<'c>, role: &Object<Role>) -> Vec<&'c Object<Role>> {
    let selected = view
        .cluster
        .derived::<super::index::Lookups>()
        .selected
        .get_or_init(|| super::aggregators(&view).map(|role| (role.name().into(), OnceLock::new())).collect());
    let Some(cached) = selected.get(role.name()).filter(|_| is_aggregated(role)) else {
        return Vec::new();
    };
    let names = cached.get_or_init(|| selectable(view, role.name()));
    names.iter().filter_map(|name| cluster_role(view, name)).filter(|member| selects(role, member)).collect()
}

/// The names that any definition of the ClusterRole `name` selects in any definition.
fn selectable(view: View<'_>, name: &str) -> Vec<Text> {
    let (table, built_in) = (&view.facts.cluster_roles, bootstrap(&view));
    let definitions: Vec<_> = table.definitions_of("", name).iter().chain(built_in.role("", name)).collect();
    let all = table.definitions().iter().chain(built_in.roles.iter().filter(|role| role.namespace().is_empty()));
    let selected = all.filter(|member| definitions.iter().any(|role| selects(role, member)));
    selected.map(|member| member.meta.name.clone()).sorted().dedup().collect()
}

/// Whether `role` aggregates `member`.
pub fn selects(role: &Object<Role>, member: &Object<Role>) -> bool {
    let selectors = &role.aggregation_rule.cluster_role_selectors;
    member.name() != role.name() && selectors.iter().any(|selector| selector.matches(&member.meta.labels))
}
