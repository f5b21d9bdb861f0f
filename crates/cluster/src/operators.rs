//! The copies that the Operator Lifecycle Manager makes of an operator's roles, for the namespaces that it manages.

use clearance_manifest::Objects;
use clearance_model::{Meta, Object, Text, operators::Targets, route::Origin, selector::LabelSelector};
use compact_str::format_compact;
use foldhash::HashMap;

/// Adds the copies. An operator that manages every namespace gets a ClusterRole.
pub(super) fn spread_permissions(objects: &mut Objects) {
    let groups: HashMap<_, _> = objects.operator_groups.iter().map(|group| (group.namespace(), &group.spec)).collect();
    let mut scopes = HashMap::default();
    for permission in &objects.operator_permissions {
        let targets = match groups.get(permission.namespace()) {
            Some(targets) => namespaces(targets, objects),
            None if permission.is_only_global => vec![Text::default()],
            None => continue,
        };
        scopes.insert(permission.origin, targets);
    }
    if scopes.is_empty() {
        return;
    }
    for role in copies(&objects.roles, &scopes, "ClusterRole") {
        if role.namespace().is_empty() { &mut objects.cluster_roles } else { &mut objects.roles }.push(role);
    }
    for mut binding in copies(&objects.role_bindings, &scopes, "ClusterRoleBinding") {
        binding.body.role_ref.name = binding.meta.name.clone();
        if binding.namespace().is_empty() {
            binding.body.role_ref.kind = "ClusterRole".into();
            objects.cluster_role_bindings.push(binding);
        } else {
            objects.role_bindings.push(binding);
        }
    }
}

/// The empty name stands for all of them.
fn namespaces(targets: &Targets, objects: &Objects) -> Vec<Text> {
    if !targets.target_namespaces.is_empty() {
        return targets.target_namespaces.clone();
    }
    if targets.selector == LabelSelector::default() {
        return vec![Text::default()];
    }
    let selected = objects.namespaces.iter().filter(|namespace| targets.selector.matches(&namespace.meta.labels));
    selected.map(|namespace| namespace.meta.name.clone()).collect()
}

fn copies<T: Clone>(
    originals: &[Object<T>],
    scopes: &HashMap<Origin, Vec<Text>>,
    cluster_kind: &'static str,
) -> Vec<Object<T>> {
    let copies = originals.iter().flat_map(|original| {
        let elsewhere =
            scopes.get(&original.origin).into_iter().flatten().filter(|name| **name != original.namespace());
        elsewhere.map(|namespace| {
            let name = format_compact!("{}-of-{}", original.name(), original.namespace());
            let meta = Meta { name, namespace: namespace.clone(), ..original.meta.clone() };
            Object { kind: if namespace.is_empty() { cluster_kind } else { original.kind }, meta, ..original.clone() }
        })
    });
    copies.collect()
}
