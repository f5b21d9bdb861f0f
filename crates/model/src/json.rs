//! Reading objects that are kept whole.

use serde_json::Value;

use crate::{api_resource::group_of, route::Step};

/// Up to this many keys, comparing them is quicker than hashing one.
pub(crate) const SMALL_MAPPING: usize = 24;

/// The entry of `map` at `key`.
#[inline]
pub fn field<'v>(map: &'v serde_json::Map<String, Value>, key: &str) -> Option<&'v Value> {
    if map.len() > SMALL_MAPPING {
        map.get(key)
    } else {
        map.iter().find(|(own, _)| *own == key).map(|(_, value)| value)
    }
}

/// What lies under `keys`, or null.
#[inline]
pub fn at<'v>(value: &'v Value, keys: &[&str]) -> &'v Value {
    keys.iter().try_fold(value, |value, key| field(value.as_object()?, key)).unwrap_or(&Value::Null)
}

/// A string field, or the empty string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list field, or the empty list.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The string, unless it is absent or empty.
pub fn given(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn name(object: &Value) -> &str {
    text(at(object, &["metadata", "name"]))
}

pub fn namespace(object: &Value) -> &str {
    text(&object["metadata"]["namespace"])
}

pub fn given_namespace(object: &Value) -> Option<&str> {
    given(&object["metadata"]["namespace"])
}

/// An object's API group.
pub fn group(object: &Value) -> &str {
    group_of(text(&object["apiVersion"]))
}

/// The field at `route`, or null.
pub fn at_route<'v>(value: &'v Value, route: &[Step]) -> &'v Value {
    route.iter().fold(value, |inner, step| match step {
        Step::Key(key) => at(inner, &[key]),
        Step::Index(index) => &inner[index],
    })
}

/// To the API server a null field is an absent one.
pub fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let present = fields.into_iter().filter(|(_, field)| !field.is_null());
            present.map(|(key, field)| (key, without_nulls(field))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        scalar => scalar,
    }
}
