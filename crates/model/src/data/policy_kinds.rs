//! The scope of the kinds of Kyverno and Gatekeeper, whose definitions are seldom among the facts.

pub fn is_cluster_wide(group: &str, kind: &str) -> bool {
    let is_of_engine = group.ends_with(".gatekeeper.sh") || ["kyverno.io", "policies.kyverno.io"].contains(&group);
    let is_namespaced =
        kind.starts_with("Namespaced") || ["Policy", "PolicyException", "CleanupPolicy", "Config"].contains(&kind);
    is_of_engine && !is_namespaced
}
