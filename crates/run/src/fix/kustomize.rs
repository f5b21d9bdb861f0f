//! A fix as a Kustomize component, for manifests that someone else owns.

use clearance_manifest::{objects_in, to_yaml};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{Fixed, files::documents};

const GRANTS_FILE: &str = "grants.yaml";

/// The component's files, by name.
pub fn files(fixed: &Fixed) -> Vec<(&'static str, String)> {
    let pairs = fixed
        .revisions
        .iter()
        .flat_map(|revision| objects_in(&revision.before).into_iter().zip(objects_in(&revision.edited)));
    let patches = pairs.filter(|(before, after)| before != after).map(|(before, after)| {
        json!({"target": target(&before), "patch": to_yaml(&json!(json_patch::diff(&before, &after)))})
    });
    let mut component = json!({"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "patches": patches.collect::<Value>()});
    let grants = fixed.revisions.iter().flat_map(|revision| &revision.grants).unique().collect_vec();
    if grants.is_empty() {
        return vec![("kustomization.yaml", to_yaml(&component))];
    }
    component["resources"] = json!([GRANTS_FILE]);
    vec![("kustomization.yaml", to_yaml(&component)), (GRANTS_FILE, documents(grants, "\n"))]
}

/// Kustomize takes a target's name for a regular expression.
fn target(object: &Value) -> Value {
    let name = object["metadata"]["name"].as_str().unwrap_or_default().replace('.', r"\.");
    let mut target = json!({"kind": object["kind"], "name": name});
    if let Some(namespace) = object["metadata"]["namespace"].as_str() {
        target["namespace"] = json!(namespace);
    }
    target
}
