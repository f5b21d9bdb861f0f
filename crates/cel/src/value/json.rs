//! Quick looks into JSON, and the mark on a value that the input does not reveal.

use std::fmt::Display;

use serde_json::Value;

use super::{Fallible, Fault};

pub use clearance_model::json::{at, field as entry};

const HIDDEN: &str = "\0needs ";

/// Stands for a value that is not known, if there is one at all. Whatever reads it is unknown, and names `what`.
pub fn hidden(what: impl Display) -> Value {
    Value::String(format!("{HIDDEN}{what}"))
}

/// `text`, unless it stands for a hidden value.
#[inline]
pub fn revealed(text: &str) -> Fallible<&str> {
    if text.as_bytes().first() == Some(&0) && text.starts_with(HIDDEN) {
        return Err(Fault::Unknown(text[1..].into()));
    }
    Ok(text)
}

/// The string under `keys`, or an empty one.
pub fn text<'v>(value: &'v Value, keys: &[&str]) -> &'v str {
    at(value, keys).as_str().unwrap_or_default()
}

/// The list under `keys`, or an empty one.
pub fn items<'v>(value: &'v Value, keys: &[&str]) -> &'v [Value] {
    at(value, keys).as_array().map_or(&[], Vec::as_slice)
}

/// Calls `visit` on every string in `value`, keys too, and keeps what it returns.
pub fn rewrite_text(value: &Value, visit: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => visit(text).into(),
        Value::Array(items) => items.iter().map(|item| rewrite_text(item, visit)).collect(),
        Value::Object(map) => map.iter().map(|(key, item)| (visit(key), rewrite_text(item, visit))).collect(),
        scalar => scalar.clone(),
    }
}

/// Whether any string in `value`, or any key, passes `test`.
pub fn any_text(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, test)),
        Value::Object(map) => map.iter().any(|(key, item)| test(key) || any_text(item, test)),
        _ => false,
    }
}

/// Whether any key in `value`, however deep, passes `test`.
pub fn any_key(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| any_key(item, test)),
        Value::Object(map) => map.iter().any(|(key, item)| test(key) || any_key(item, test)),
        _ => false,
    }
}
