//! The values that may make a change, going by their names and contents.

use std::sync::LazyLock;

use clearance_model::{
    json::{entries, items},
    pattern::pattern,
};
use itertools::Itertools;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::Chart;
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

/// The values that templates read on a line that has the key `field`, or on the actions around it.
pub(super) fn near_field(chart: &Chart, values: &Value, field: &str) -> Vec<Keys> {
    static READ: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:\$\w*)?((?:\.\w+)+)"));
    let (all, key, mut found) = (all_values(values), format!("{field}:"), Vec::new());
    for (prefix, chart) in chart.all() {
        for text in chart.templates().map(String::from_utf8_lossy).filter(|text| text.contains(&key)) {
            let lines = text.lines().map(str::trim).collect_vec();
            for at in lines.iter().positions(|line| line.trim_start_matches(['-', ' ']).starts_with(&key)) {
                let is_action = |line: &&&str| line.starts_with("{{");
                let around =
                    lines[at + 1..].iter().take(2).take_while(is_action).chain(lines[..at].last().filter(is_action));
                for read in [&lines[at]].into_iter().chain(around).flat_map(|line| READ.captures_iter(line)) {
                    let keys = read[1].split('.').skip(1).map(String::from).collect_vec();
                    match keys.iter().position(|key| key == "Values") {
                        Some(root) => found
                            .push(prefix.iter().map(|key| key.to_string()).chain(keys[root + 1..].to_vec()).collect()),
                        // `with` or a variable has taken the first keys.
                        None => {
                            found.extend(all.iter().map(|(own, _)| own).filter(|own| own.ends_with(&keys)).cloned())
                        }
                    }
                }
            }
        }
    }
    found.into_iter().filter(|keys: &Keys| !keys.is_empty()).unique().collect()
}

/// What to add to `values` where a template prints the field from one of them, whatever that is called.
pub(super) fn printed(chart: &Chart, values: &Value, object: &Value, change: &ValueChange) -> Vec<Value> {
    let Some(ValueStep::Key(field)) = change.path.last() else { return Vec::new() };
    let (now, wanted) = (change::at(object, &change.path), change.value.clone().unwrap_or_default());
    let tries = near_field(chart, values, field).into_iter().filter_map(|keys| {
        let own = keys.iter().fold(values, |outer, key| &outer[key]);
        let value = match own {
            _ if now.is_none_or(|now| scalar(now) == scalar(own)) || own.is_null() => wanted.clone(),
            // The template negates it, or takes it as a switch.
            Value::Bool(own) => json!(!own),
            _ => return None,
        };
        Some(nested(keys, value))
    });
    tries.collect()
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
