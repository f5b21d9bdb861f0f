//! DaemonSet.

use clearance_cluster::Cluster;
use clearance_model::json_edit::{entry, fill};
use serde_json::{Value, json};

use super::{KindRules, deployment::complete_strategy, replica_set};
use crate::{common::count_or_percent, field::Field, pod::defaults::complete_template};

pub(super) const RULES: KindRules =
    KindRules { defaults, validate, update: |set| set.immutable(&["spec.selector"]), ..KindRules::USUAL };

fn defaults(_: &Cluster, set: &mut Value) {
    let spec = entry(set, "spec");
    complete_template(entry(spec, "template"));
    fill(spec, json!({"revisionHistoryLimit": 10}));
    complete_strategy(entry(spec, "updateStrategy"), json!({"maxUnavailable": 1, "maxSurge": 0}));
}

fn validate(set: &Field<'_, '_>) {
    let spec = set.at("spec");
    replica_set::validate(&spec, "DaemonSet");
    spec.at("revisionHistoryLimit").at_least(0);
    if spec.at("updateStrategy.type").one_of(&["RollingUpdate", "OnDelete"]).text() != "OnDelete" {
        let rolling = spec.at("updateStrategy.rollingUpdate");
        let (unavailable, surge) = (rolling.at("maxUnavailable"), rolling.at("maxSurge"));
        let stops = count_or_percent(&unavailable, 100).unwrap_or(1) != 0;
        let surges = count_or_percent(&surge, 100).unwrap_or(0) != 0;
        surge.invalid_if(stops && surges, "may not be set when maxUnavailable is non-zero");
        unavailable.invalid_if(!stops && !surges, "cannot be 0 when maxSurge is 0");
    }
}
