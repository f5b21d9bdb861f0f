//! Objects that plans write.

use clearance_model::rbac::{PolicyRule, Principal, RBAC_GROUP};
use serde_json::{Value, json};

use super::limits::{RBAC_ENTRIES, digest};

/// A binding's `roleRef`, or its subject for a user or group.
pub fn reference(kind: &str, name: &str) -> Value {
    json!({"apiGroup": RBAC_GROUP, "kind": kind, "name": name})
}

/// An entry of a binding's `subjects`.
pub fn subject(principal: &Principal<'_>) -> Value {
    match principal.parts() {
        (kind @ "ServiceAccount", namespace, name) => with_namespace(json!({"kind": kind, "name": name}), namespace),
        (kind, _, name) => reference(kind, name),
    }
}

fn with_namespace(mut value: Value, namespace: &str) -> Value {
    if !namespace.is_empty() {
        value["namespace"] = json!(namespace);
    }
    value
}

/// A role with `rules` and its binding to `subjects`, both called `name`.
///
/// With no `namespace` they are cluster-wide. An empty one is left out, for `kubectl` to fill in.
pub(crate) fn role_and_binding(
    namespace: Option<&str>,
    name: &str,
    rules: &[PolicyRule],
    subjects: &[Principal<'_>],
) -> [Value; 2] {
    let (api_version, metadata) =
        (format!("{RBAC_GROUP}/v1"), with_namespace(json!({"name": name}), namespace.unwrap_or_default()));
    let kind = if namespace.is_some() { "Role" } else { "ClusterRole" };
    [
        json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules}),
        json!({
            "apiVersion": api_version,
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": reference(kind, name),
            "subjects": subjects.iter().map(subject).collect::<Value>(),
        }),
    ]
}

/// The same for any number of `subjects`: the role, and as many bindings as they take.
pub(super) fn role_and_bindings(
    namespace: Option<&str>,
    name: &str,
    rules: &[PolicyRule],
    subjects: &[Principal<'_>],
) -> Vec<Value> {
    let mut objects = Vec::new();
    for some in subjects.chunks(RBAC_ENTRIES) {
        let [role, mut binding] = role_and_binding(namespace, name, rules, some);
        objects.extend(objects.is_empty().then_some(role));
        // Named by its subjects, so that a later plan takes nobody out of it.
        if subjects.len() > RBAC_ENTRIES {
            binding["metadata"]["name"] = json!(format!("{name}:{}", digest(&binding["subjects"].to_string())));
        }
        objects.push(binding);
    }
    objects
}
