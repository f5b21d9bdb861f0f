//! How the lists and maps of the built-in kinds merge, by the names of their fields.

use serde_json::Value;

/// How a list merges with another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ListType {
    /// Items with equal values at these keys are one item. A strategic merge looks only at the first.
    Keyed(&'static [&'static str]),
    Set,
    Atomic,
}

/// The type of the list at `field`, in a map that is itself at `parent`.
pub(super) fn list_type(parent: &str, field: &str) -> ListType {
    ListType::Keyed(match (parent, field) {
        ("containers" | "initContainers" | "ephemeralContainers", "ports") => &["containerPort", "protocol"],
        ("spec", "ports") => &["port", "protocol"],
        (_, "containers" | "initContainers" | "ephemeralContainers" | "env" | "volumes" | "webhooks") => &["name"],
        ("spec", "imagePullSecrets" | "schedulingGates" | "resourceClaims") | ("resources", "claims") => &["name"],
        ("", "secrets") | (_, "matchConditions") => &["name"],
        (_, "volumeMounts") => &["mountPath"],
        (_, "volumeDevices") => &["devicePath"],
        (_, "hostAliases") => &["ip"],
        (_, "topologySpreadConstraints") => &["topologyKey", "whenUnsatisfiable"],
        ("metadata", "ownerReferences") => &["uid"],
        ("status", "conditions") => &["type"],
        ("metadata", "finalizers") => return ListType::Set,
        _ => return ListType::Atomic,
    })
}

/// Whether the map at `field` is replaced as a whole.
pub(super) fn is_atomic_map(parent: &str, field: &str) -> bool {
    matches!(
        (parent, field),
        ("spec", "nodeSelector" | "selector")
            | ("valueFrom", "fieldRef" | "resourceFieldRef" | "configMapKeyRef" | "secretKeyRef")
            | ("nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
            | (_, "labelSelector" | "imagePullSecrets" | "ownerReferences" | "roleRef")
    )
}

/// Whether `object` is of a kind that these tables describe.
pub(super) fn is_built_in(object: &Value) -> bool {
    let (group, _) =
        clearance_model::api_resource::group_and_version(clearance_cel::value::json::text(object, &["apiVersion"]));
    !group.contains('.') || group.ends_with(".k8s.io") && group != "gateway.networking.k8s.io"
}

/// Whether two items of a keyed list are the same item.
pub(super) fn is_same(keys: &[&str], left: &Value, right: &Value) -> bool {
    let tcp = Value::from("TCP");
    keys.iter().all(|key| {
        let default = (*key == "protocol").then_some(&tcp);
        left.get(key).or(default) == right.get(key).or(default)
    })
}
