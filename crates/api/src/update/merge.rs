//! The object that results when a manifest is applied to a stored one.

use clearance_model::{
    data::schemas::{FieldSchema, Form, Schema},
    install::ApplySide,
    json::{entries, items},
};
use foldhash::HashMap;
use serde_json::{Map, Value};

use super::Owned;

/// `manifest`, with what the server or another writer has set in `stored`.
pub(crate) fn merged(schema: Schema, stored: &Value, owned: &Owned<'_>, manifest: &Value, side: ApplySide) -> Value {
    let mut fields = Map::new();
    for (key, written) in entries(manifest).filter(|(_, value)| !value.is_null()) {
        let (field, inner, old, owned) = (schema.field(key), schema.at(key), &stored[key], owned.field(key));
        let drops_the_rest = |field: &FieldSchema| {
            field.is_atomic || (field.retains_keys && side == ApplySide::Client && is_changed(old, written))
        };
        let value = match (old, written) {
            (Value::Object(_), Value::Object(_)) if !field.is_some_and(drops_the_rest) => {
                merged(inner, old, &owned, written, side)
            }
            (Value::Array(old), Value::Array(new)) if let Some(keys) = field.and_then(|field| field.list_keys) => {
                list(inner.item(), keys, old, &owned, new, side)
            }
            _ => written.clone(),
        };
        fields.insert(key.clone(), value);
    }
    for (key, old) in entries(stored).filter(|(key, _)| manifest[key].is_null()) {
        fields.extend(remains(schema, key, old, &owned.field(key), side).map(|kept| (key.clone(), kept)));
    }
    fields.into()
}

fn is_changed(old: &Value, written: &Value) -> bool {
    entries(written).any(|(key, value)| !value.is_object() && old[key] != *value)
}

/// What is left of a field that the manifest lacks.
fn remains(holder: Schema, key: &str, old: &Value, owned: &Owned<'_>, side: ApplySide) -> Option<Value> {
    match (owned, holder.field(key).and_then(|field| field.list_keys)) {
        // Only users write the keys of a map, and labels and annotations have prefixes where they do not.
        (Owned::Unknown, _) if matches!(holder.form, Form::Map(_)) => {
            (key.contains('/') || ["controller-uid", "job-name"].contains(&key)).then(|| old.clone())
        }
        _ if !owned.is_any() => Some(old.clone()),
        (_, Some(keys)) => Some(list(holder.at(key).item(), keys, items(old), owned, &[], side)),
        _ if matches!(key, "labels" | "annotations" | "metadata") => {
            Some(merged(holder.at(key), old, owned, &Value::Null, side))
        }
        _ => None,
    }
}

fn list(item: Schema, keys: &str, old: &[Value], owned: &Owned<'_>, new: &[Value], side: ApplySide) -> Value {
    let identity = |item: &Value| -> Vec<String> {
        let part = |key: &str| match if key.is_empty() { item } else { &item[key] } {
            Value::Null if key == "protocol" => "\"TCP\"".into(),
            value => value.to_string(),
        };
        keys.split(',').map(part).collect()
    };
    let owned_as = |wanted: &[String]| owned.item(|one| identity(one) == wanted);
    let mut before: HashMap<_, _> = old.iter().map(|one| (identity(one), one)).collect();
    let mut all: Vec<_> = (new.iter().map(|one| (identity(one), one)))
        .map(|(key, one)| match before.remove(&key).filter(|_| one.is_object()) {
            Some(stored) => merged(item, stored, &owned_as(&key), one, side),
            None => one.clone(),
        })
        .collect();
    let others = old.iter().map(|one| (identity(one), one)).filter(|(key, _)| before.contains_key(key));
    // Where the last manifest is not known, an item is taken to be from it, unless admission adds such items.
    let is_injected = |one: &Value| one["name"].as_str().is_some_and(clearance_model::pod::is_token_name);
    let stays = |(key, one): &(Vec<String>, &Value)| {
        if matches!(owned, Owned::Unknown) { is_injected(one) } else { !owned_as(key).is_any() }
    };
    all.extend(others.filter(stays).map(|(_, one)| one.clone()));
    all.into()
}
