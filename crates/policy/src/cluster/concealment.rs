//! What a policy is not shown: a Secret's data, and what was taken out of a live cluster's objects.

use clearance_cel::value::{json, json::hidden};
use clearance_cluster::Cluster;
use clearance_model::{api_resource::group_and_version, fact_kinds::FactKind, workload::WorkloadKind};
use serde_json::{Map, Value};

/// For the map at each key, the fields that a listing leaves out. Whether they were there is not known.
const LEFT_OUT: [(&str, &[&str]); 10] = [
    ("metadata", &["annotations"]),
    ("containers", &["command", "args"]),
    ("initContainers", &["command", "args"]),
    ("ephemeralContainers", &["command", "args"]),
    ("exec", &["command"]),
    ("env", &["value"]),
    ("httpGet", &["path", "scheme", "httpHeaders"]),
    ("csi", &["volumeAttributes"]),
    ("flexVolume", &["options"]),
    ("gitRepo", &["repository"]),
];

/// For each kind, the fields that a listing cuts down.
const CUT_DOWN: [(&str, &[&str]); 6] = [
    ("CustomResourceDefinition", &["/spec/versions", "/spec/conversion"]),
    ("StorageClass", &["/parameters", "/mountOptions"]),
    ("PersistentVolume", &["/spec/mountOptions"]),
    ("VolumeAttachment", &["/spec"]),
    ("ResourceSlice", &["/spec"]),
    ("PodCertificateRequest", &["/spec"]),
];

/// Whether the object comes from a listing of a live cluster.
pub(super) fn is_listed(cluster: &Cluster, object: &Value) -> bool {
    !json::text(object, &["metadata", "uid"]).is_empty() && cluster.snapshot().is_some()
}

fn left_out(field: &str) -> Value {
    hidden(format_args!("`{field}`, which is not read from a live cluster"))
}

pub(super) fn of_fact(cluster: &Cluster, object: &mut Value) {
    let kind = json::text(object, &["kind"]);
    let (group, is_listed) = (group_and_version(json::text(object, &["apiVersion"])).0, is_listed(cluster, object));
    if kind == "Secret" {
        for key in ["data", "stringData"] {
            let values = object.get_mut(key).and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut);
            values.for_each(|value| *value = hidden("a Secret's data, which no policy is shown"));
        }
        // kubectl keeps a copy of the data here.
        object.pointer_mut("/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration").map(Value::take);
    } else if is_listed && (WorkloadKind::named(kind).is_some() || FactKind::find(group, kind).is_some()) {
        let cut = CUT_DOWN.iter().find(|(name, _)| *name == kind).map_or(&[][..], |(_, fields)| fields);
        hide_left_out(object, "");
        for (holder, field) in cut.iter().chain(&["/status"]).filter_map(|pointer| pointer.rsplit_once('/')) {
            if let Some(Value::Object(holder)) = object.pointer_mut(holder) {
                holder.insert(field.into(), left_out(field));
            }
        }
    } else if let Some(metadata) = object.get_mut("metadata").filter(|_| is_listed) {
        hide_left_out(metadata, "metadata");
    }
}

/// Marks what a listing has left out of `value`, which is at `key`.
pub(super) fn hide_left_out(value: &mut Value, key: &str) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| hide_left_out(item, key)),
        Value::Object(map) => {
            map.iter_mut().for_each(|(key, inner)| hide_left_out(inner, key));
            let fields = LEFT_OUT
                .iter()
                .filter(|(holder, _)| *holder == key && !map.contains_key("valueFrom"))
                .flat_map(|(_, fields)| *fields);
            let marks: Vec<_> = fields.map(|field| (field.to_string(), left_out(field))).collect();
            map.extend(marks);
        }
        _ => {}
    }
}

/// Undoes that in what a policy has made of `original`.
pub(super) fn restore(value: &mut Value, original: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(index, item)| restore(item, &original[index])),
        Value::Object(map) => {
            map.retain(|key, inner| {
                if inner.as_str().is_some_and(|text| json::revealed(text).is_err()) {
                    *inner = original[key].clone();
                }
                restore(inner, &original[key]);
                !inner.is_null()
            });
            if let (Some(Value::Object(written)), Value::Object(kept)) =
                (map.get_mut("annotations"), &original["annotations"])
            {
                kept.iter().for_each(|(key, value)| _ = written.entry(key).or_insert_with(|| value.clone()));
            }
        }
        _ => {}
    }
}
