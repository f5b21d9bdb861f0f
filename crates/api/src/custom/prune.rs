//! What decoding does to a custom resource: nulls and unknown fields go, and defaults come.

use clearance_model::route::Route;
use serde_json::Value;

use super::schema::CustomSchema;
use crate::way::Way;

pub(super) fn complete(schema: &CustomSchema, value: &mut Value, way: &Way<'_>, unknown: &mut Vec<Route>) {
    walk(schema, value, way, unknown, false);
}

/// The items of a list keep unknown fields if the list does.
fn walk(schema: &CustomSchema, value: &mut Value, way: &Way<'_>, unknown: &mut Vec<Route>, is_in_open_list: bool) {
    let keeps_unknown = schema.keeps_unknown || is_in_open_list;
    if let Some(default) = schema.default.as_ref().filter(|_| value.is_null() && !schema.nullable) {
        value.clone_from(default);
    }
    match value {
        Value::Object(fields) => {
            for (name, own) in schema.properties.iter().filter(|(_, own)| own.default.is_some()) {
                fields.entry(name.as_str()).or_insert_with(|| own.default.clone().unwrap_or_default());
            }
            fields.retain(|key, field| match schema.at(key) {
                _ if schema.is_resource && matches!(key.as_str(), "apiVersion" | "kind" | "metadata") => true,
                Some(own) => {
                    walk(own, field, &Way::Key(way, key), unknown, false);
                    own.nullable || !field.is_null()
                }
                None => {
                    // A value of the wrong type is told as that.
                    let stays = keeps_unknown || !matches!(schema.r#type.as_str(), "object" | "");
                    unknown.extend((!stays).then(|| way.route().to(key.as_str())));
                    stays
                }
            });
        }
        Value::Array(items) if let Some(own) = schema.inner.as_deref().filter(|_| schema.r#type == "array") => {
            items
                .iter_mut()
                .enumerate()
                .for_each(|(index, item)| walk(own, item, &Way::Index(way, index), unknown, keeps_unknown));
        }
        _ => {}
    }
}
