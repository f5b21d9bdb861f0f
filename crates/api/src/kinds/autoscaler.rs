//! HorizontalPodAutoscaler.

use clearance_cluster::Cluster;
use clearance_model::{
    data::validation_features::{AUTOSCALER_API_VERSION, AUTOSCALER_TOLERANCE, SCALE_TO_ZERO},
    json_edit::{entry, fill},
    names,
};
use serde_json::{Value, json};

use super::KindRules;
use crate::{common, field::Field};

pub(super) const RULES: KindRules = KindRules { defaults, validate, ..KindRules::USUAL };

pub(super) const OF_FIRST_VERSION: KindRules =
    KindRules { defaults: |_, own| fill(entry(own, "spec"), json!({"minReplicas": 1})), validate, ..KindRules::USUAL };

/// Each type of metric, its field, and the fields of its target of which one must be set.
const SOURCES: [(&str, &str, &[&str]); 5] = [
    ("ContainerResource", "containerResource", &["averageUtilization", "averageValue"]),
    ("External", "external", &["value", "averageValue"]),
    ("Object", "object", &["value", "averageValue"]),
    ("Pods", "pods", &["averageValue"]),
    ("Resource", "resource", &["averageUtilization", "averageValue"]),
];

fn defaults(_: &Cluster, autoscaler: &mut Value) {
    let spec = entry(autoscaler, "spec");
    let cpu = json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}});
    fill(spec, json!({"minReplicas": 1, "metrics": [cpu]}));
    let Some(behavior) = spec.get_mut("behavior") else { return };
    let policy = |kind, value| json!({"type": kind, "value": value, "periodSeconds": 15});
    fill(behavior, json!({"scaleUp": {}, "scaleDown": {}}));
    let up = json!({"stabilizationWindowSeconds": 0, "selectPolicy": "Max", "policies": [policy("Pods", 4), policy("Percent", 100)]});
    fill(entry(behavior, "scaleUp"), up);
    fill(entry(behavior, "scaleDown"), json!({"selectPolicy": "Max", "policies": [policy("Percent", 100)]}));
}

fn validate(autoscaler: &Field<'_, '_>) {
    let spec = autoscaler.at("spec");
    let least = spec.at("minReplicas").at_least((!spec.cluster_has(SCALE_TO_ZERO)).into()).number().unwrap_or(1);
    spec.at("maxReplicas").required().at_least(least.max(1));
    spec.at("targetCPUUtilizationPercentage").at_least(1);
    let (target, version) = (spec.at("scaleTargetRef"), spec.at("scaleTargetRef.apiVersion"));
    reference(&target);
    let lacks_group =
        version.text().find('/').is_none_or(|at| at == 0) && target.at("kind").text() != "ReplicationController";
    version.invalid_if(lacks_group && spec.cluster_has(AUTOSCALER_API_VERSION), "apiVersion must specify API group");
    spec.each("metrics", metric);
    for rules in ["behavior.scaleUp", "behavior.scaleDown"].into_iter().filter_map(|path| spec.get(path)) {
        rules.at("stabilizationWindowSeconds").between(0, 3600);
        rules.at("selectPolicy").one_of(&["Disabled", "Max", "Min"]);
        rules.at("policies").required_if(rules.at("policies").node.is_some(), "must specify at least one Policy");
        for policy in rules.items("policies") {
            policy.at("type").required().one_of(&["Percent", "Pods"]);
            policy.at("value").required().at_least(1);
            policy.at("periodSeconds").required().between(1, 1800);
        }
        if rules.cluster_has(AUTOSCALER_TOLERANCE) {
            common::resource_amount(&rules.at("tolerance"), false);
        }
    }
}

fn reference(reference: &Field<'_, '_>) {
    reference.at("kind").required().is(names::path_segment);
    reference.at("name").required().is(names::path_segment);
    let is_checked = reference.cluster_has(AUTOSCALER_API_VERSION);
    reference
        .at("apiVersion")
        .is(|text| (is_checked && text.matches('/').count() > 1).then_some("unexpected GroupVersion string"));
}

fn metric(metric: &Field<'_, '_>) {
    let kind = metric.at("type").required().one_of(&SOURCES.map(|(kind, ..)| kind)).text();
    for (own_kind, key, values) in SOURCES {
        let source = metric.at(key);
        source.required_if(kind == own_kind, "must populate information for the given metric source");
        if !source.forbidden_if(kind != own_kind, "must populate the given metric source only").is_set() {
            continue;
        }
        source.at(if kind.ends_with("Resource") { "name" } else { "metric.name" }).required();
        source.at("metric.name").is(names::path_segment);
        if kind == "ContainerResource" {
            source.at("name").is(common::container_resource);
            source.at("container").required().is(names::dns_label);
        }
        let target = source.at("target");
        target.at("type").required().one_of(&["AverageValue", "Utilization", "Value"]);
        target.at("averageUtilization").at_least(1);
        for amount in ["value", "averageValue"].map(|key| target.at(key)) {
            amount.invalid_if(amount.amount().is_some_and(|amount| amount.nanos() <= 0), "must be positive");
        }
        if kind == "Object" {
            reference(&source.at("describedObject"));
        }
        if kind != "Object" || !target.has("value") {
            target.exactly_one(values, "target value");
        }
    }
}
