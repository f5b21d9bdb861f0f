//! ReplicaSet and ReplicationController, and what the other controllers whose pods never end share with them.

use clearance_cluster::Cluster;
use clearance_model::json_edit::{entry, fill};
use serde_json::{Value, json};

use super::KindRules;
use crate::{common, field::Field, pod, pod::defaults::complete_template};

pub(super) const RULES: KindRules = KindRules {
    defaults: |_, set| complete(entry(set, "spec")),
    validate: |set| validate(&set.at("spec"), "ReplicaSet"),
    update: |set| set.immutable(&["spec.selector"]),
    ..KindRules::USUAL
};

pub(super) const OF_REPLICATION_CONTROLLER: KindRules =
    KindRules { defaults: complete_controller, validate: validate_controller, ..KindRules::USUAL };

const MISMATCH: &str = "`selector` does not match template `labels`";

pub(super) fn complete(spec: &mut Value) {
    complete_template(entry(spec, "template"));
    fill(spec, json!({"replicas": 1}));
}

pub(super) fn validate(spec: &Field<'_, '_>, kind: &str) {
    selector(spec, kind);
    pod::template(&spec.at("template"));
    never_ends(spec, kind);
}

pub(super) fn selector(spec: &Field<'_, '_>, kind: &str) {
    let selector = spec.at("selector");
    common::label_selector(selector.required());
    if selector.is_set() && !selector.has("matchLabels") && !selector.has("matchExpressions") {
        selector.invalid(&format!("empty selector is invalid for {}", kind.to_lowercase()));
    }
    selector.invalid_if(common::misses(&selector, &common::string_map(&spec.at("template.metadata.labels"))), MISMATCH);
}

pub(super) fn never_ends(spec: &Field<'_, '_>, kind: &str) {
    spec.at("replicas").at_least(0);
    spec.at("minReadySeconds").at_least(0);
    let policy = spec.at("template.spec.restartPolicy");
    if matches!(policy.text(), "OnFailure" | "Never") {
        policy.one_of(&["Always"]);
    }
    spec.with("template.spec.activeDeadlineSeconds", |field| {
        field.forbidden(&format!("activeDeadlineSeconds in {kind} is not Supported"))
    });
}

fn complete_controller(_: &Cluster, controller: &mut Value) {
    complete(entry(controller, "spec"));
    let labels = controller["spec"]["template"]["metadata"]["labels"].clone();
    if !labels.is_null() {
        fill(entry(controller, "metadata"), json!({"labels": labels}));
        fill(entry(controller, "spec"), json!({"selector": labels}));
    }
}

fn validate_controller(controller: &Field<'_, '_>) {
    let spec = controller.at("spec");
    let labels = common::string_map(&spec.at("template.metadata.labels"));
    let misses = spec.entries("selector").any(|(key, value)| labels.get(key) != Some(value.text()));
    spec.at("selector").required_if(labels.is_empty(), "").invalid_if(misses, MISMATCH);
    pod::template(spec.at("template").required());
    never_ends(&spec, "ReplicationController");
}
