//! ResourceQuota.

use std::collections::BTreeSet;

use clearance_model::{
    json::{items, text},
    names::{self, Fault},
    resources::{is_extended, is_huge_pages},
};

use super::KindRules;
use crate::{
    common,
    field::Field,
    update::change::{Changes, IMMUTABLE, route},
};

pub(super) const RULES: KindRules = KindRules { validate, update, ..KindRules::USUAL };

const COMPUTE: [&str; 6] = ["cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory"];
const STORAGE: [&str; 4] =
    ["ephemeral-storage", "limits.ephemeral-storage", "requests.ephemeral-storage", "requests.storage"];
const COUNTS: [&str; 9] = [
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
];
const SCOPES: [&str; 7] = [
    "BestEffort",
    "NotBestEffort",
    "Terminating",
    "NotTerminating",
    "CrossNamespacePodAffinity",
    "PriorityClass",
    "VolumeAttributesClass",
];

fn is_standard(name: &str) -> bool {
    COMPUTE.contains(&name)
        || STORAGE.contains(&name)
        || COUNTS.contains(&name)
        || is_huge_pages(name.strip_prefix("requests.").unwrap_or(name))
}

pub(super) fn resource_name(name: &str) -> Fault {
    let is_known = name.contains('/') || is_standard(name) || name == "storage";
    names::qualified(name).or((!is_known).then_some("must be a standard resource type or fully qualified"))
}

fn validate(quota: &Field<'_, '_>) {
    let spec = quota.at("spec");
    for (name, amount) in spec.entries("hard") {
        resource_name(name)
            .or((name == "storage").then_some("must be a standard resource for quota"))
            .inspect(|why| amount.invalid_value(name, why));
        common::resource_amount(
            &amount,
            COUNTS.contains(&name) || (is_extended(name) && !name.starts_with("requests.")),
        );
    }
    let mut seen = Vec::new();
    spec.each("scopes", |own| scope(&spec, own, &mut seen));
    seen.clear();
    for expression in spec.items("scopeSelector.matchExpressions") {
        let (name, operator, values) = (expression.at("scopeName"), expression.at("operator"), expression.at("values"));
        scope(&spec, name.required(), &mut seen);
        operator.required().one_of(if name.text().ends_with("Class") {
            &["In", "NotIn", "Exists", "DoesNotExist"]
        } else {
            &["Exists"]
        });
        values.required_if(
            operator.text().ends_with("In"),
            "must be at least one value when `operator` is 'In' or 'NotIn'",
        );
        values.forbidden_if(
            !operator.text().ends_with("In"),
            "must be no value when `operator` is 'Exists' or 'DoesNotExist'",
        );
    }
}

fn scope(spec: &Field<'_, '_>, scope: &Field<'_, '_>, seen: &mut Vec<String>) {
    let name = scope.one_of(&SCOPES).text();
    let takes = |resource: &str| match name {
        "BestEffort" => resource == "pods",
        "VolumeAttributesClass" => ["persistentvolumeclaims", "requests.storage"].contains(&resource),
        _ => resource == "pods" || COMPUTE.contains(&resource),
    };
    scope.invalid_if(
        spec.entries("hard").any(|(resource, _)| is_standard(resource) && !takes(resource)),
        "unsupported scope applied to resource",
    );
    let opposite = name.strip_prefix("Not").map_or_else(|| format!("Not{name}"), String::from);
    scope.invalid_if(seen.contains(&opposite), "conflicting scopes");
    seen.push(name.into());
}

fn update(quota: &Changes<'_>) {
    let (old, new) = quota.both("spec.scopes");
    let [old, new] = [old, new].map(|scopes| items(scopes).iter().map(text).collect::<BTreeSet<_>>());
    if old != new {
        quota.refuse(route("spec.scopes"), IMMUTABLE);
    }
}
