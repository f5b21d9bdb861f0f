//! Changing and comparing JSON of any shape, without a panic.

use serde_json::{Map, Value};

use crate::{
    json::{SMALL_MAPPING, field},
    route::{Route, Step},
};

/// The field `key`, which is null if it was absent. What is no mapping becomes one.
pub fn entry<'v>(mapping: &'v mut Value, key: &str) -> &'v mut Value {
    if !mapping.is_object() {
        *mapping = Map::new().into();
    }
    let known = mapping.as_object().filter(|map| map.len() <= SMALL_MAPPING);
    match (known.and_then(|map| map.keys().position(|own| own == key)), mapping) {
        (Some(position), Value::Object(map)) => map.values_mut().nth(position).expect("it was just found"),
        (_, mapping) => &mut mapping[key],
    }
}

/// The field `key`, if it is there.
pub fn field_mut<'v>(mapping: &'v mut Value, key: &str) -> Option<&'v mut Value> {
    let map = mapping.as_object_mut()?;
    if map.len() > SMALL_MAPPING {
        map.get_mut(key)
    } else {
        map.iter_mut().find(|(own, _)| *own == key).map(|(_, value)| value)
    }
}

/// Gives the field at `route` this value, or for a null removes it.
pub fn set(object: &mut Value, route: &Route, value: Value) {
    let Some((Step::Key(last), way)) = route.0.split_last() else { return };
    let holder = way.iter().try_fold(object, |inner, step| match step {
        Step::Key(key) if value.is_null() => field_mut(inner, key),
        Step::Key(key) => Some(entry(inner, key)),
        Step::Index(index) => inner.get_mut(index),
    });
    match holder {
        Some(Value::Object(holder)) if value.is_null() => drop(holder.shift_remove(last.as_str())),
        Some(holder) if !value.is_null() => *entry(holder, last) = value,
        _ => {}
    }
}

/// Adds an item to the list at `key`.
pub fn push(mapping: &mut Value, key: &str, item: Value) {
    match entry(mapping, key) {
        Value::Array(items) => items.push(item),
        other => *other = vec![item].into(),
    }
}

/// The items of the list at `key`.
pub fn each_mut<'v>(mapping: &'v mut Value, key: &str) -> impl Iterator<Item = &'v mut Value> + use<'v> {
    field_mut(mapping, key).and_then(Value::as_array_mut).into_iter().flatten()
}

/// Each field that differs. Items of lists are matched by name where they have one.
pub fn differences(before: &Value, after: &Value) -> Vec<FieldDifference> {
    let mut found = Vec::new();
    compare(Route::default(), before, after, &mut found);
    found
}

fn compare(route: Route, before: &Value, after: &Value, found: &mut Vec<FieldDifference>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(_) | Value::Null, Value::Object(fields))
            if route.0.last().is_none_or(is_key) || before.is_object() =>
        {
            let gone = before.as_object().into_iter().flat_map(Map::keys).filter(|key| !fields.contains_key(*key));
            for key in fields.keys().chain(gone) {
                compare(route.clone().to(key.as_str()), &before[key], &after[key], found);
            }
        }
        (Value::Array(_) | Value::Null, Value::Array(items))
            if items.iter().all(Value::is_object) && !items.is_empty() =>
        {
            let identity = |(index, item): (usize, &Value)| match item["name"].as_str() {
                Some(name) => format!("{name} {}", item["mountPath"]),
                None => index.to_string(),
            };
            let old = before.as_array().into_iter().flatten().enumerate();
            let mut old: std::collections::BTreeMap<_, _> = old.map(|item| (identity(item), item)).collect();
            for (index, item) in items.iter().enumerate() {
                let was = old.remove(&identity((index, item))).map_or(&Value::Null, |(_, was)| was);
                compare(route.clone().to(index), was, item, found);
            }
            old.into_values().for_each(|(index, gone)| compare(route.clone().to(index), gone, &Value::Null, found));
        }
        _ => found.push(FieldDifference { route, before: before.clone(), after: after.clone() }),
    }
}

fn is_key(step: &Step) -> bool {
    matches!(step, Step::Key(_))
}

/// One field in which two objects differ.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldDifference {
    pub route: Route,
    /// Null where the field was absent.
    pub before: Value,
    pub after: Value,
}

/// Gives `holder` each field of `defaults` that it lacks.
pub fn fill(holder: &mut Value, defaults: Value) {
    let (Value::Object(holder), Value::Object(defaults)) = (holder, defaults) else { return };
    for (key, value) in defaults {
        holder.entry(key).or_insert(value);
    }
}

/// Gives `holder` the field `key`, if it lacks it.
pub fn fill_field(holder: &mut Value, key: &str, default: impl Into<Value>) {
    if let Some(holder) = holder.as_object_mut().filter(|holder| field(holder, key).is_none()) {
        holder.insert(key.into(), default.into());
    }
}

/// A mapping that takes over these values, where `json!` would copy them.
pub fn mapping<const N: usize>(fields: [(&str, Value); N]) -> Value {
    fields.into_iter().collect()
}
