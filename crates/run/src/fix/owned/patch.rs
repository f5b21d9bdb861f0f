//! Changes as a patch for Kustomize.
//!
//! It is a JSON patch, since a strategic merge replaces the lists of a custom resource and reorders init containers.

use clearance_manifest::to_yaml;
use clearance_sources::{
    change,
    change::{ValueChange, ValueStep},
};
use itertools::Itertools;
use serde_json::{Value, json};

/// The `target` of a patch for the object that Kustomize knows by these words, which it takes for patterns.
pub fn target(kind: &Value, namespace: Option<&str>, name: &str) -> Value {
    let literal = |text: &str| -> String {
        text.chars().flat_map(|c| r".+*?()|[]{}^$\".contains(c).then_some('\\').into_iter().chain([c])).collect()
    };
    let mut target = json!({"kind": kind, "name": literal(name)});
    namespace.into_iter().for_each(|namespace| target["namespace"] = json!(literal(namespace)));
    target
}

/// An entry of `patches` that makes `changes` in `object`.
pub fn entry(object: &Value, target: Value, changes: &[ValueChange]) -> Value {
    let mut after = object.clone();
    changes.iter().for_each(|change| _ = change.make(&mut after));
    let tests = changes.iter().flat_map(|change| name_tests(object, &change.path)).unique();
    let operations: Value = tests.chain(json_patch::diff(object, &after).0.iter().map(|one| json!(one))).collect();
    json!({"target": target, "patch": to_yaml(&operations)})
}

/// Once a new version moves a container, the patch fails rather than change another.
fn name_tests(object: &Value, path: &[ValueStep]) -> Vec<Value> {
    let (mut pointer, mut tests) = (String::new(), Vec::new());
    for (depth, step) in path.iter().enumerate() {
        match step {
            ValueStep::Key(key) => pointer += &format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            ValueStep::Item(index, _) => {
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
