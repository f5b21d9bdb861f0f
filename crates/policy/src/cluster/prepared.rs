//! What the API server adds to an object between mutation and validation.

use clearance_cel::value::{json, json::hidden};
use serde_json::{Value, json};

/// Words without which a policy reads none of that.
const FIELDS: [&str; 5] = ["status", "generation", "uid", "creationTimestamp", "managedFields"];

pub(super) fn may_be_read_by(policy: &Value) -> bool {
    let has_field = |text: &str| text.split(|c: char| !c.is_alphanumeric()).any(|word| FIELDS.contains(&word));
    json::any_text(&policy["spec"], &has_field)
}

/// Gives a new workload its status and the metadata that the server makes up.
pub(super) fn for_creation(object: &mut Value) {
    object["status"] = match json::text(object, &["kind"]) {
        "Pod" => json!({"phase": "Pending", "qosClass": quality_of_service(&object["spec"])}),
        _ => json!({}),
    };
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        metadata.insert("generation".into(), 1.into());
        for field in ["uid", "creationTimestamp", "managedFields"] {
            metadata.insert(field.into(), hidden(format_args!("the `{field}` that the server will give it")));
        }
    }
}

/// The quantities are in their canonical form.
fn quality_of_service(spec: &Value) -> &'static str {
    let containers = json::items(spec, &["containers"]).iter().chain(json::items(spec, &["initContainers"]));
    let has_own = spec["resources"].as_object().is_some_and(|resources| !resources.is_empty());
    let holders: Vec<_> = if has_own { vec![spec] } else { containers.collect() };
    let amounts = || {
        itertools::iproduct!(&holders, ["cpu", "memory"]).map(|(holder, name)| {
            ["requests", "limits"]
                .map(|side| json::at(holder, &["resources", side, name]).as_str().filter(|n| *n != "0"))
        })
    };
    if amounts().all(|both| both == [None, None]) {
        "BestEffort"
    } else if amounts().all(|[request, limit]| limit.is_some() && request == limit) {
        "Guaranteed"
    } else {
        "Burstable"
    }
}
