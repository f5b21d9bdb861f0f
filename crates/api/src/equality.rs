//! Equality of objects, as the API server sees it.

use serde_json::Value;

/// Whether two fields mean the same to the API server, to which absent and empty are one.
pub fn same(a: &Value, b: &Value) -> bool {
    same_except(a, b, &[])
}

/// Whether two objects mean the same, apart from the fields at these JSON pointers.
pub fn same_except(a: &Value, b: &Value, ignored: &[&str]) -> bool {
    fn compare(a: &Value, b: &Value, pointer: &str, ignored: &[&str]) -> bool {
        let is_empty = |value: &Value| value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
        match (a, b) {
            _ if ignored.contains(&pointer) => true,
            // An empty label is still a label.
            _ if pointer.ends_with("/labels") || pointer.ends_with("/annotations") => {
                let entries = |value| Value::as_object(value).filter(|entries| !entries.is_empty());
                entries(a) == entries(b)
            }
            (Value::Object(_), Value::Object(_) | Value::Null) | (Value::Null, Value::Object(_)) => {
                let keys = |value| Value::as_object(value).into_iter().flat_map(|fields| fields.keys());
                let mut all = keys(a).chain(keys(b).filter(|key| a.get(key).is_none()));
                all.all(|key| compare(&a[key], &b[key], &format!("{pointer}/{key}"), ignored))
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| compare(a, b, &format!("{pointer}/-"), ignored))
            }
            _ => a == b || (is_empty(a) && is_empty(b)),
        }
    }
    compare(a, b, "", ignored)
}
