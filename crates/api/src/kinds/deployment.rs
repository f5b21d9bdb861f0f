//! Deployment.

use clearance_cluster::Cluster;
use clearance_model::json_edit::{entry, fill};
use serde_json::{Value, json};

use super::{KindRules, replica_set};
use crate::{common::count_or_percent, field::Field};

pub(super) const RULES: KindRules =
    KindRules { defaults, validate, update: |deployment| deployment.immutable(&["spec.selector"]), ..KindRules::USUAL };

fn defaults(_: &Cluster, deployment: &mut Value) {
    let spec = entry(deployment, "spec");
    replica_set::complete(spec);
    fill(spec, json!({"revisionHistoryLimit": 10, "progressDeadlineSeconds": 600}));
    complete_strategy(entry(spec, "strategy"), json!({"maxUnavailable": "25%", "maxSurge": "25%"}));
}

pub(super) fn complete_strategy(strategy: &mut Value, rolling: Value) {
    let kind = entry(strategy, "type");
    if kind.is_null() || *kind == "RollingUpdate" {
        *kind = "RollingUpdate".into();
        fill(strategy, json!({"rollingUpdate": {}}));
        fill(entry(strategy, "rollingUpdate"), rolling);
    }
}

fn validate(deployment: &Field<'_, '_>) {
    let spec = deployment.at("spec");
    replica_set::validate(&spec, "Deployment");
    spec.at("revisionHistoryLimit").at_least(0);
    let (deadline, ready) = (spec.at("progressDeadlineSeconds"), spec.at("minReadySeconds").number().unwrap_or(0));
    deadline.invalid_if(deadline.number().unwrap_or(600) <= ready, "must be greater than minReadySeconds");
    let is_rolling = spec.at("strategy.type").one_of(&["Recreate", "RollingUpdate"]).text() != "Recreate";
    let rolling = spec.at("strategy.rollingUpdate");
    rolling.forbidden_if(!is_rolling, "may not be specified when strategy `type` is 'Recreate'");
    let (unavailable, surge) = (rolling.at("maxUnavailable"), rolling.at("maxSurge"));
    let is_stuck = (count_or_percent(&unavailable, 100), count_or_percent(&surge, i64::MAX)) == (Some(0), Some(0));
    unavailable.invalid_if(is_stuck, "may not be 0 when `maxSurge` is 0");
}
