//! CSIDriver.

use clearance_cluster::Cluster;
use clearance_model::{
    data::validation_features::MUTABLE_DRIVERS,
    json_edit::{entry, fill},
};
use foldhash::HashSet;
use serde_json::{Value, json};

use super::KindRules;
use crate::{field::Field, update::change::Changes};

pub(super) const RULES: KindRules = KindRules { defaults, validate, update, ..KindRules::USUAL };

fn defaults(_: &Cluster, driver: &mut Value) {
    let defaults = json!({
        "attachRequired": true, "podInfoOnMount": false, "storageCapacity": false, "requiresRepublish": false,
        "seLinuxMount": false, "fsGroupPolicy": "ReadWriteOnceWithFSType", "volumeLifecycleModes": ["Persistent"],
    });
    fill(entry(driver, "spec"), defaults);
}

fn validate(driver: &Field<'_, '_>) {
    let (spec, mut audiences) = (driver.at("spec"), HashSet::default());
    spec.at("fsGroupPolicy").one_of(&["File", "None", "ReadWriteOnceWithFSType"]);
    spec.each("volumeLifecycleModes", |mode| _ = mode.one_of(&["Persistent", "Ephemeral"]));
    for request in spec.items("tokenRequests") {
        request.at("audience").unique(&mut audiences, request.at("audience").text());
        request.at("expirationSeconds").between(600, 1 << 32);
    }
}

fn update(driver: &Changes<'_>) {
    driver.immutable(&["spec.attachRequired", "spec.volumeLifecycleModes"]);
    if !driver.cluster.has(MUTABLE_DRIVERS) {
        driver.immutable(&["spec.fsGroupPolicy", "spec.podInfoOnMount"]);
    }
}
