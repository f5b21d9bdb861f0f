//! A chart's `values.schema.json`, less what would make Helm read a file or the network.

use serde_json::Value;

const DRAFTS: [&str; 6] =
    ["schema", "draft-04/schema", "draft-06/schema", "draft-07/schema", "draft/2019-09/schema", "draft/2020-12/schema"];

/// What refers to another document then allows any value.
pub(super) fn self_contained(schema: &[u8]) -> serde_json::Result<Vec<u8>> {
    let mut schema = serde_json::from_slice(schema)?;
    cut(&mut schema);
    serde_json::to_vec(&schema)
}

fn cut(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(cut),
        Value::Object(fields) => {
            fields.retain(|key, value| match (key.as_str(), value.as_str()) {
                ("$ref" | "$dynamicRef" | "$recursiveRef", Some(target)) => target.starts_with('#'),
                ("$schema", Some(address)) => {
                    let address = address.trim_end_matches('#');
                    let name = ["http", "https"]
                        .iter()
                        .find_map(|scheme| address.strip_prefix(scheme)?.strip_prefix("://json-schema.org/"));
                    name.is_some_and(|name| DRAFTS.contains(&name))
                }
                _ => true,
            });
            fields.values_mut().for_each(cut);
        }
        _ => {}
    }
}
