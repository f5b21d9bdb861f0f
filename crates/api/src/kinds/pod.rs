//! Pod and PodTemplate.

use clearance_model::json::items;
use serde_json::Value;

use super::KindRules;
use crate::{
    field::Field,
    pod,
    pod::defaults::{complete_pod, complete_template},
    update::change::{Changes, route},
};

pub(super) const RULES: KindRules = KindRules { defaults: complete_pod, validate, update, ..KindRules::USUAL };

pub(super) const OF_TEMPLATE: KindRules = KindRules {
    defaults: |_, object| complete_template(&mut object["template"]),
    validate: |object| pod::template(&object.at("template")),
    ..KindRules::USUAL
};

/// Of a controller of which only the template is modelled.
pub(super) const OF_OTHER_CONTROLLER: KindRules = KindRules {
    defaults: |_, object| object.pointer_mut("/spec/template").into_iter().for_each(complete_template),
    validate: |object| pod::template(&object.at("spec.template")),
    is_partial: true,
    ..KindRules::USUAL
};

fn validate(object: &Field<'_, '_>) {
    pod::validate(object);
    let spec = object.at("spec");
    spec.at("ephemeralContainers").forbidden_if(true, "cannot be set on create");
    spec.at("nodeName")
        .forbidden_if(spec.has("schedulingGates"), "cannot be set until all schedulingGates have been cleared");
    spec.each("volumes", |volume| _ = volume.at("image.reference").required_if(volume.has("image"), ""));
}

fn update(pod: &Changes<'_>) {
    let mut mutable =
        vec!["containers.*.image", "initContainers.*.image", "activeDeadlineSeconds", "tolerations", "schedulingGates"];
    if !pod.both("spec.schedulingGates").0.is_null() {
        mutable.extend(["nodeSelector", "affinity.nodeAffinity"]);
    }
    let reason = "Forbidden: pod updates may not change fields other than `spec.containers[*].image`, \
        `spec.initContainers[*].image`, `spec.activeDeadlineSeconds`, `spec.tolerations` (only additions)";
    pod.fixed("spec", &mutable, reason);
    let (old, new) = pod.both("spec.activeDeadlineSeconds");
    if !old.is_null() && (new.is_null() || new.as_i64() > old.as_i64()) {
        pod.refuse(route("spec.activeDeadlineSeconds"), "Invalid value: must be less than or equal to previous value");
    }
    let (old, new) = pod.both("spec.tolerations");
    let is_like =
        |one: &Value, other: &Value| ["key", "operator", "value", "effect"].iter().all(|key| one[key] == other[key]);
    // Admission adds these again.
    let is_default =
        |one: &Value| one["key"] == "node.kubernetes.io/not-ready" || one["key"] == "node.kubernetes.io/unreachable";
    if items(old).iter().any(|one| !is_default(one) && !items(new).iter().any(|other| is_like(one, other))) {
        pod.refuse(
            route("spec.tolerations"),
            "Forbidden: existing toleration can not be modified except its tolerationSeconds",
        );
    }
    let (old, new) = pod.both("spec.schedulingGates");
    if items(new).iter().any(|gate| !items(old).contains(gate)) {
        pod.refuse(route("spec.schedulingGates"), "Forbidden: only deletion is allowed");
    }
}
