//! Whole objects as the API server holds them, for the stages that read more than the typed pod.

mod canonical;
mod label_keys;
mod made;

use canonical::canonicalise;
use clearance_cluster::View;
use clearance_model::{
    Object,
    api_resource::group_of,
    data::schemas::Schema,
    json::{text, without_nulls},
    json_edit::{entry, set},
    pod::Pod,
    route,
    workload::{Workload, WorkloadKind},
    written,
};
pub use label_keys::merge_label_keys;
pub use made::{made_by, pod_of};
use serde_json::Value;

use crate::{
    kinds,
    pod::defaults::complete_template,
    pod_changes::mutations,
    served::{self, Served},
};

/// Stands for the part of a name that the cluster makes up.
pub const CHANCE: &str = "xxxxx";

/// The workload's own object as admission first sees it.
pub fn submitted(view: View<'_>, workload: &Object<Workload>, mut object: Value) -> Value {
    let shape = workload.shape;
    // An item of a typed list, or an operator's deployment, does not say what it is.
    set(&mut object, &route!["apiVersion"], shape.api_version.into());
    set(&mut object, &route!["kind"], shape.name.into());
    let is_generated = object["metadata"]["name"].is_null() && !object["metadata"]["generateName"].is_null();
    let name = format!("{}{}", workload.name(), if is_generated { CHANCE } else { "" });
    if workload.built().is_none() {
        set(&mut object, &route!["metadata", "name"], name.into());
    }
    set(&mut object, &route!["metadata", "namespace"], workload.namespace().into());
    // A plan may have changed the typed pod since it was read.
    if let Some(read) = typed_pod(shape, &object).filter(|read| *read != *workload.pod) {
        write_back(shape.template.iter().fold(&mut object, |inner, key| entry(inner, key)), &read, &workload.pod);
    }
    complete(view, &mut object);
    object
}

/// The same for an object of any other kind. `namespace` is empty for a cluster-wide one.
pub fn submitted_object(view: View<'_>, mut object: Value, api_version: &str, kind: &str, namespace: &str) -> Value {
    set(&mut object, &route!["apiVersion"], api_version.into());
    set(&mut object, &route!["kind"], kind.into());
    set(&mut object, &route!["metadata", "namespace"], Some(namespace).filter(|name| !name.is_empty()).into());
    complete(view, &mut object);
    object
}

/// Fills in the API's defaults, as the server does on decoding and after each mutation.
pub fn complete(view: View<'_>, object: &mut Value) {
    let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
    match served::find(view, api_version, kind) {
        Served::BuiltIn(kind) | Served::Optional(kind) | Served::Removed(kind) => {
            canonicalise(kind.schema(view.kube_version), object);
            (kinds::rules(kind.api_version, kind.name).defaults)(view.cluster, object);
        }
        _ if kind == "Rollout" && group_of(api_version) == "argoproj.io" => {
            if let Some(template) = object.pointer_mut("/spec/template") {
                canonicalise(Schema::named("core/v1.PodTemplateSpec", view.kube_version), template);
                complete_template(template);
            }
        }
        Served::Custom(definition) => drop(definition.complete(object)),
        Served::Refused(_) | Served::Undefined => *object = without_nulls(object.take()),
    }
}

fn typed_pod(shape: &'static WorkloadKind, object: &Value) -> Option<Pod> {
    std::sync::Arc::into_inner(written::decode_whole(object, shape).ok()??.body.pod)
}

/// A controller's pod template.
pub fn template<'v>(shape: &WorkloadKind, controller: &'v Value) -> &'v Value {
    shape.template.iter().fold(controller, |inner, key| &inner[key])
}

/// Makes the changes between two typed pods in the whole one.
pub fn write_back(whole: &mut Value, before: &Pod, after: &Pod) {
    mutations(before, after).into_iter().for_each(|mutation| set(whole, &mutation.route, mutation.after));
    for (key, value) in after.annotations.iter() {
        set(whole, &route!["metadata", "annotations", key], value.into());
    }
    for (field, is_dropped) in [("os", after.spec.os.is_none()), ("hostUsers", after.spec.host_users.is_none())] {
        if is_dropped {
            set(whole, &route!["spec", field], Value::Null);
        }
    }
}
