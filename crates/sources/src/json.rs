//! Reading objects that are kept as plain data.

use clearance_manifest::{documents_in, syntax_error};
use serde_json::{Value, json};

use crate::failure::RenderFailure;

/// A scalar as it is written.
pub fn scalar(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// The mappings in a file of values, merged as Helm does. The file may be empty.
pub(crate) fn mapping_in(text: &str) -> Value {
    let mut mappings = documents_in(text).into_iter().filter(Value::is_object);
    let mut merged = mappings.next().unwrap_or_else(|| json!({}));
    mappings.for_each(|next| overlay(&mut merged, &next));
    merged
}

/// The first document of `text`, as Go programs read YAML. `place` names it in an error.
pub(crate) fn first_document(text: &str, place: impl std::fmt::Display) -> Result<Value, RenderFailure> {
    match syntax_error(text) {
        Some((line, fault)) => Err(RenderFailure::broken(format!("{place} is not valid YAML: line {line}: {fault}"))),
        None => Ok(documents_in(text).into_iter().next().unwrap_or_default()),
    }
}

/// Whether some key `kind` in `text` has one of `kinds`, however that is quoted. It spares parsing what has none.
pub(crate) fn names_kind(text: &str, kinds: &[&str]) -> bool {
    memchr::memmem::find_iter(text.as_bytes(), "kind").any(|at| {
        let rest = text[at + "kind".len()..].trim_start_matches(['"', '\'', ' ']).strip_prefix(':').unwrap_or_default();
        let rest = rest.trim_start().trim_start_matches(['"', '\'']);
        // An anchor or a tag may stand before it.
        rest.starts_with(['&', '*', '!'])
            || kinds.contains(&rest.split(|c: char| !c.is_alphanumeric()).next().unwrap_or(rest))
    })
}

/// Whether Go would take `value` for the zero of its type.
pub(crate) fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_zero),
        _ => false,
    }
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
