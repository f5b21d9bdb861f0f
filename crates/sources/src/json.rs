//! Reading objects that are kept as plain data.

use clearance_manifest::documents_in;
use serde_json::{Value, json};

/// A scalar as it is written.
pub fn scalar(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// The mapping in a file of values, which may be empty.
pub(crate) fn mapping_in(text: &str) -> Value {
    documents_in(text).into_iter().find(Value::is_object).unwrap_or_else(|| json!({}))
}

/// Merges as Helm does. A null stays, so that it can remove a default.
pub fn overlay(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.iter().for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value));
        }
        (base, over) => *base = over.clone(),
    }
}

/// `value` under these keys.
pub fn nested<K: AsRef<str>>(keys: impl IntoIterator<Item = K, IntoIter: DoubleEndedIterator>, value: Value) -> Value {
    keys.into_iter().rev().fold(value, |inner, key| json!({key.as_ref(): inner}))
}

/// Changes every string in `value`, keys included.
pub(crate) fn map_strings<E>(value: &Value, change: &mut impl FnMut(&str) -> Result<Value, E>) -> Result<Value, E> {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter().map(|item| map_strings(item, change)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| Ok((scalar(&change(key)?), map_strings(value, change)?))).collect()
        }
        other => Ok(other.clone()),
    }
}
