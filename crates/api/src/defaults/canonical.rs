//! A pod or template as it comes back from the API's own types: no null, no zero where that means absent, and each
//! quantity in its one form.

use clearance_model::amount::Amount;
use serde_json::Value;

/// Mappings whose keys are the user's own, and so are no field names.
const FREE_MAPPINGS: [&str; 6] =
    ["labels", "annotations", "matchLabels", "nodeSelector", "options", "volumeAttributes"];
const RESOURCE_LISTS: [&str; 3] = ["limits", "requests", "overhead"];
const QUANTITIES: [&str; 2] = ["sizeLimit", "divisor"];

/// The booleans and numbers whose zero is not told from absence. All others are pointers, or are always written.
const PLAIN_SCALARS: [&str; 12] = [
    "hostNetwork",
    "hostPID",
    "hostIPC",
    "stdin",
    "stdinOnce",
    "tty",
    "chapAuthDiscovery",
    "chapAuthSession",
    "sslEnabled",
    "hostPort",
    "initialDelaySeconds",
    "partition",
];

/// The strings that stay when they are empty.
const KEPT_STRINGS: [&str; 4] = ["storageClassName", "runtimeClassName", "localhostProfile", "service"];

/// `key` is the one under which `value` stands.
pub(crate) fn canonicalise(key: &str, value: &mut Value) {
    match value {
        Value::Object(fields) if FREE_MAPPINGS.contains(&key) => {
            fields.values_mut().filter(|value| value.is_null()).for_each(|value| *value = "".into());
        }
        Value::Object(fields) if RESOURCE_LISTS.contains(&key) => {
            fields.values_mut().for_each(|value| rewrite(value, Amount::in_thousandths));
        }
        Value::Object(fields) => fields.retain(|name, field| {
            canonicalise(name, field);
            !is_absent(key, name, field)
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| canonicalise(key, item)),
        _ if QUANTITIES.contains(&key) => rewrite(value, |amount| amount),
        _ => {}
    }
}

fn rewrite(quantity: &mut Value, round: fn(Amount) -> Amount) {
    if let Ok(amount) = Amount::of_json(quantity) {
        *quantity = round(amount).into();
    }
}

fn is_absent(holder: &str, key: &str, value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(false) if key == "readOnly" => !["csi", "azureDisk"].contains(&holder),
        Value::Bool(set) => !set && PLAIN_SCALARS.contains(&key),
        Value::Number(number) => number.as_i64() == Some(0) && PLAIN_SCALARS.contains(&key),
        Value::String(text) => text.is_empty() && !KEPT_STRINGS.contains(&key),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty() && (FREE_MAPPINGS.contains(&key) || RESOURCE_LISTS.contains(&key)),
    }
}
