//! Whole objects as the API server holds them, for the stages that read more than the typed pod.

mod canonical;
mod controllers;
mod defaults;
mod label_keys;
mod tree;

pub use controllers::complete_controller;
pub(super) use controllers::pod_of;
pub use defaults::complete_pod;
pub(super) use label_keys::merge_label_keys;
use serde::Deserialize;
use serde_json::Value;
pub(crate) use tree::set;
pub(super) use tree::{differences, each_mut, entry, push};

use crate::{
    cluster::Cluster,
    gates::scc::mutations,
    model::{
        Meta, Object,
        pod::Pod,
        workload::{Workload, WorkloadKind},
        written::WrittenWorkload,
    },
    route,
};

/// Stands for the part of a name that the cluster makes up.
pub(super) const CHANCE: &str = "xxxxx";

/// The workload's own object as admission first sees it.
pub(super) fn submitted(cluster: &Cluster, workload: &Object<Workload>, mut object: Value) -> Value {
    let shape = workload.shape;
    // An item of a typed list, or an operator's deployment, does not say what it is.
    set(&mut object, &route!["apiVersion"], shape.api_version.into());
    set(&mut object, &route!["kind"], shape.name.into());
    let is_generated = object["metadata"]["name"].is_null() && !object["metadata"]["generateName"].is_null();
    let name = format!("{}{}", workload.name(), if is_generated { CHANCE } else { "" });
    set(&mut object, &route!["metadata", "name"], name.into());
    set(&mut object, &route!["metadata", "namespace"], workload.namespace().into());
    // A plan may have changed the typed pod since it was read.
    if let Some(read) = typed_pod(shape, &object).filter(|read| *read != *workload.pod) {
        write_back(shape.template.iter().fold(&mut object, |inner, key| entry(inner, key)), &read, &workload.pod);
    }
    if workload.is_pod() {
        complete_pod(cluster, &mut object)
    } else {
        complete_controller(shape, &mut object)
    }
    object
}

fn typed_pod(shape: &'static WorkloadKind, object: &Value) -> Option<Pod> {
    let meta = Meta::deserialize(&object["metadata"]).ok()?;
    std::sync::Arc::into_inner(WrittenWorkload::new(object, shape).ok()??.decode(meta).ok()?.body.pod)
}

/// A controller's pod template.
pub(super) fn template<'v>(shape: &WorkloadKind, controller: &'v Value) -> &'v Value {
    shape.template.iter().fold(controller, |inner, key| &inner[key])
}

/// Makes the changes between two typed pods in the whole one.
pub(super) fn write_back(whole: &mut Value, before: &Pod, after: &Pod) {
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
