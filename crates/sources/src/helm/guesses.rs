//! The values that may make a change, going by their names and contents.

use clearance_model::json::{entries, items};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    change,
    change::{ValueChange, ValueStep},
    json::{nested, scalar},
};

pub(super) type Keys = Vec<String>;

pub(super) fn is_context(key: &str) -> bool {
    key.to_lowercase().contains("securitycontext")
}

/// Every value, with its keys.
pub(super) fn all_values(values: &Value) -> Vec<(Keys, &Value)> {
    let with_inner = entries(values).flat_map(|(key, value)| {
        let all = [(Vec::new(), value)].into_iter().chain(all_values(value));
        all.map(|(keys, inner)| ([vec![key.clone()], keys].concat(), inner))
    });
    with_inner.collect()
}

/// What to add to `values` for `change` in the rendered `object`, the likeliest first.
pub(super) fn for_change(values: &Value, object: &Value, change: &ValueChange, is_openshift: bool) -> Vec<Value> {
    let all = all_values(values);
    let listed = all.iter().filter_map(|(keys, list)| Some(nested(keys, in_list(list, change)?)));
    let switches = all.iter().filter(|(keys, value)| change.value.is_none() && takes_away(keys, value, is_openshift));
    let switches =
        switches.sorted_by_key(|(_, value)| **value == true).map(|(keys, value)| nested(keys, json!(**value == false)));
    listed.chain(alike(&all, object, change)).chain(switches).collect()
}

/// `list` with the change made, if it holds the container, as a list of sidecars does.
fn in_list(list: &Value, change: &ValueChange) -> Option<Value> {
    let at = change.path.iter().position(|step| matches!(step, ValueStep::Item(..)))?;
    let ValueStep::Item(_, Some(name)) = &change.path[at] else { return None };
    items(list).iter().find(|item| item["name"] == *name && item.get("image").is_some())?;
    let (inner, mut list) = (ValueChange { path: change.path[at..].into(), value: change.value.clone() }, list.clone());
    inner.make(&mut list).then_some(list)
}

/// Those that have the field's content and its name in theirs, and then any that has the same ID.
fn alike(all: &[(Keys, &Value)], object: &Value, change: &ValueChange) -> Vec<Value> {
    let Some(ValueStep::Key(field)) = change.path.last() else { return Vec::new() };
    let (now, wanted) = (change::at(object, &change.path), change.value.clone().unwrap_or_default());
    let rank = |keys: &Keys, value: &Value| {
        let last = keys.last().filter(|_| now.is_none_or(|now| scalar(now) == scalar(value)) && *value != wanted)?;
        let likenesses =
            [last == field, last.to_lowercase().contains(&field.to_lowercase()), now.is_some_and(Value::is_number)];
        likenesses.iter().position(|holds| *holds)
    };
    let ranked = all.iter().filter_map(|(keys, value)| Some((rank(keys, value)?, keys)));
    ranked.sorted_by_key(|(rank, _)| *rank).map(|(_, keys)| nested(keys, wanted.clone())).collect()
}

/// Whether it is a switch that may take a template's own IDs away: one for OpenShift, or that of a security context.
fn takes_away(keys: &[String], value: &Value, is_openshift: bool) -> bool {
    let subject = match keys {
        [.., subject, last] if last == "enabled" => subject,
        [.., subject] => subject,
        [] => return false,
    };
    match value.as_bool() {
        Some(true) => is_context(subject),
        Some(false) => is_openshift && subject.to_lowercase().contains("openshift"),
        None => false,
    }
}
