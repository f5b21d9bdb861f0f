//! What admission changed in a pod.

use clearance_model::{json_edit::FieldDifference, pod::Pod, route, route::Route};
use serde_json::Value;

/// Each difference in security settings between a pod as `written` and as `admitted`.
pub fn mutations(written: &Pod, admitted: &Pod) -> Vec<FieldDifference> {
    fn compare<T: serde::Serialize>(route: Route, before: &T, after: &T, found: &mut Vec<FieldDifference>) {
        let value = |typed| serde_json::to_value(typed).unwrap_or_default();
        descend(route, &value(before), &value(after), found);
    }
    let mut found = Vec::new();
    let (before, after) = (&written.spec, &admitted.spec);
    compare(route!["spec", "securityContext"], &before.security_context, &after.security_context, &mut found);
    compare(route!["spec", "runtimeClassName"], &before.runtime_class_name, &after.runtime_class_name, &mut found);
    for (slot, before, after) in
        written.containers().filter_map(|(slot, one)| Some((slot, one, admitted.container(slot)?)))
    {
        compare(slot.route().to("securityContext"), &before.security_context, &after.security_context, &mut found);
    }
    // A seccomp annotation only repeats its field.
    for (key, value) in admitted.annotations.iter().filter(|(key, _)| !key.contains("seccomp")) {
        compare(route!["metadata", "annotations", key], &written.annotations.get(key), &Some(value), &mut found);
    }
    found
}

fn descend(route: Route, before: &Value, after: &Value, found: &mut Vec<FieldDifference>) {
    match after {
        _ if before == after => {}
        Value::Object(fields) => {
            let gone =
                before.as_object().into_iter().flat_map(|old| old.keys()).filter(|key| !fields.contains_key(*key));
            for key in fields.keys().chain(gone) {
                descend(route.clone().to(key.as_str()), &before[key], &after[key], found);
            }
        }
        _ => found.push(FieldDifference { route, before: before.clone(), after: after.clone() }),
    }
}
