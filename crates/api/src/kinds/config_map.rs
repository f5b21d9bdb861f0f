//! ConfigMap.

use clearance_model::names;

use super::KindRules;
use crate::{decoding::from_base64, field::Field, update::change::Changes};

pub(super) const RULES: KindRules = KindRules { validate, update, ..KindRules::USUAL };

pub(super) const MOST_BYTES: usize = 1 << 20;

fn validate(map: &Field<'_, '_>) {
    for (key, value) in map.entries("data").chain(map.entries("binaryData")) {
        names::data_key(key).inspect(|why| value.invalid_value(key, why));
    }
    for (key, value) in map.entries("binaryData").filter(|(key, _)| map.entry("data", key).node.is_some()) {
        value.invalid_value(key, "duplicate of key present in data");
    }
    let binary = map.entries("binaryData").map(|(_, value)| from_base64(value.text()).unwrap_or_default().len());
    map.at("data")
        .at_most_bytes(map.entries("data").map(|(_, value)| value.text().len()).chain(binary).sum(), MOST_BYTES);
}

pub(super) fn update(object: &Changes<'_>) {
    for path in ["immutable", "data", "binaryData"].into_iter().filter(|_| object.old["immutable"] == true) {
        object.fixed(path, &[], "Forbidden: field is immutable when `immutable` is set");
    }
}
