//! PersistentVolumeClaim, with the admission plugin that guards its size.

use clearance_model::{
    amount::Amount,
    data::validation_features::SMALLER_CLAIMS,
    json::text,
    json_edit::{entry, fill},
};
use serde_json::{Value, json};

use super::KindRules;
use crate::{
    pod::claim,
    update::change::{Changes, at, route},
};

pub(super) const RULES: KindRules = KindRules {
    defaults: |_, claim| fill(entry(claim, "spec"), json!({"volumeMode": "Filesystem"})),
    validate: |claim| claim::validate(&claim.at("spec")),
    update,
    ..KindRules::USUAL
};

const SIZE: &str = "spec.resources.requests.storage";

fn update(claim: &Changes<'_>) {
    let (old, new) = claim.both("spec");
    // A manifest's claim has been in use.
    let is_bound = !claim.is_stored || matches!(text(&claim.old["status"]["phase"]), "Bound" | "");
    let mut mutable = if is_bound { vec!["resources.requests.storage", "volumeAttributesClassName"] } else { vec![] };
    for key in ["volumeName", "storageClassName"].into_iter().filter(|key| old[key].is_null()) {
        mutable.push(key);
        if !claim.is_stored && !new[key].is_null() {
            claim.undecided(&format!("spec.{key}"), "the value that the cluster gave the claim, which cannot change");
        }
    }
    let reason = "Forbidden: spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims";
    claim.fixed("spec", &mutable, reason);
    let size = |object: &Value, path| Amount::of_json(at(object, path)).map_or(0, Amount::nanos);
    let (before, after) = (size(claim.old, SIZE), size(claim.new, SIZE));
    let capacity = Some(size(claim.old, "status.capacity.storage")).filter(|size| *size > 0).unwrap_or(before);
    if is_bound && after < before && (after <= capacity || !claim.cluster.has(SMALLER_CLAIMS)) {
        claim.refuse(route(SIZE), "Forbidden: field can not be less than previous value");
    } else if is_bound
        && after > before
        && claim.cluster.control_plane.plugin("PersistentVolumeClaimResize") != Some(false)
    {
        expansion(
            claim,
            old["storageClassName"].as_str().or(Some(text(&old["storageClassName"])).filter(|_| claim.is_stored)),
        );
    }
}

/// `class` is `None` where the cluster has given the claim its default one.
fn expansion(claim: &Changes<'_>, class: Option<&str>) {
    let cluster = claim.cluster;
    let found = class.and_then(|name| cluster.facts.storage_classes.get(None, "", name));
    let expands = match found.and_then(|class| cluster.original(class.origin)) {
        Some(class) => Some(class["allowVolumeExpansion"] == true),
        None => class.filter(|name| name.is_empty() || cluster.has_listed("StorageClass", "")).map(|_| false),
    };
    let reason = "Forbidden: only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support resize";
    match expands {
        Some(true) => {}
        Some(false) => claim.refuse(route(SIZE), reason),
        None => claim.undecided(SIZE, "the claim's StorageClass, which must allow expansion"),
    }
}
