//! Flux and Argo CD write their settings into a folder's own kustomization, before it is built.

use clearance_model::json::entries;
use serde_json::{Value, json};

use crate::json::overlay;

/// The lists in which an entry takes the place of its namesake.
const BY_NAME: [&str; 2] = ["images", "replicas"];

/// A word replaces what `own` has, and a list adds to it.
pub(super) fn apply(own: &mut Value, fields: &Value) {
    for (key, new) in entries(fields).filter(|(_, value)| **value != json!([])) {
        let (Some(list), Some(items)) = (own[key].as_array_mut(), new.as_array()) else {
            overlay(&mut own[key], new);
            continue;
        };
        for item in items {
            match list.iter_mut().find(|old| BY_NAME.contains(&key.as_str()) && old["name"] == item["name"]) {
                Some(namesake) => overlay(namesake, item),
                None => list.push(item.clone()),
            }
        }
    }
}
