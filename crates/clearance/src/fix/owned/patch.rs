//! Changes as a patch for Kustomize.
//!
//! It is a JSON patch, since a strategic merge replaces the lists of a custom resource and reorders init containers.

use clearance_manifest::to_yaml;
use clearance_sources::change::{self, Change, Step};
use itertools::Itertools;
use serde_json::{Value, json};

/// An entry of `patches` that makes `changes` in `object`, which Kustomize knows by `name`.
pub fn entry(object: &Value, name: &Value, changes: &[Change]) -> Value {
    let mut after = object.clone();
    changes.iter().for_each(|change| _ = change.make(&mut after));
    let tests = changes.iter().flat_map(|change| name_tests(object, &change.path)).unique();
    let operations: Value = tests.chain(json_patch::diff(object, &after).0.iter().map(|one| json!(one))).collect();
    // Kustomize takes a target's name for a regular expression.
    let name = name.as_str().unwrap_or_default().replace('.', r"\.");
    json!({"target": {"kind": object["kind"], "name": name}, "patch": to_yaml(&operations)})
}

/// Once a new version moves a container, the patch fails rather than change another.
fn name_tests(object: &Value, path: &[Step]) -> Vec<Value> {
    let (mut pointer, mut tests) = (String::new(), Vec::new());
    for (depth, step) in path.iter().enumerate() {
        match step {
            Step::Key(key) => pointer += &format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Step::Item(index, _) => {
                pointer += &format!("/{index}");
                let name = change::at(object, &path[..=depth]).and_then(|item| item.get("name"));
                tests.extend(name.map(|name| json!({"op": "test", "path": format!("{pointer}/name"), "value": name})));
            }
        }
    }
    tests
}

/// Adds `item` to `list`, unless it is there.
pub fn append(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) if items.contains(&item) => {}
        Some(items) => items.push(item),
        None => *list = json!([item]),
    }
}
