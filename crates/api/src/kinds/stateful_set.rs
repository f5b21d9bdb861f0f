//! StatefulSet.

use clearance_cluster::Cluster;
use clearance_model::{
    data::validation_features::{
        STATEFUL_SET_HISTORY, STATEFUL_SET_MAX_UNAVAILABLE, STATEFUL_SET_NAME, STATEFUL_SET_SERVICE,
        STATEFUL_SET_TEMPLATES,
    },
    json_edit::{each_mut, entry, fill},
    names::{self, Fault},
};
use serde_json::{Value, json};

use super::{KindRules, deployment::complete_strategy, replica_set};
use crate::{common, field::Field, metadata, pod, update::change::Changes};

pub(super) const RULES: KindRules = KindRules { name, defaults, validate, update, ..KindRules::USUAL };

fn name(cluster: &Cluster, name: &str) -> Fault {
    if cluster.has(STATEFUL_SET_NAME) { names::dns_label(name) } else { names::dns_subdomain(name) }
}

fn defaults(_: &Cluster, set: &mut Value) {
    let spec = entry(set, "spec");
    replica_set::complete(spec);
    fill(
        spec,
        json!({"revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady", "persistentVolumeClaimRetentionPolicy": {}}),
    );
    fill(entry(spec, "persistentVolumeClaimRetentionPolicy"), json!({"whenDeleted": "Retain", "whenScaled": "Retain"}));
    let update = entry(spec, "updateStrategy");
    if update["type"].is_null() || !update["rollingUpdate"].is_null() {
        complete_strategy(update, json!({"partition": 0}));
    }
    for claim in each_mut(spec, "volumeClaimTemplates") {
        fill(entry(claim, "spec"), json!({"volumeMode": "Filesystem"}));
        fill(entry(claim, "status"), json!({"phase": "Pending"}));
        (claim["apiVersion"], claim["kind"]) = ("v1".into(), "PersistentVolumeClaim".into());
    }
}

fn validate(set: &Field<'_, '_>) {
    let spec = set.at("spec");
    replica_set::selector(&spec, "StatefulSet");
    replica_set::never_ends(&spec, "StatefulSet");
    if spec.cluster_has(STATEFUL_SET_TEMPLATES) {
        pod::template(&spec.at("template"));
        spec.each("volumeClaimTemplates", |claim| pod::claim::validate(&claim.at("spec")));
        spec.each("volumeClaimTemplates", |claim| _ = claim.at("metadata.name").required().is(names::dns_label));
    } else {
        metadata::of_template(&spec.at("template.metadata"));
    }
    spec.at("serviceName").is(|name| names::dns_label(name).filter(|_| spec.cluster_has(STATEFUL_SET_SERVICE)));
    spec.at("podManagementPolicy").one_of(&["OrderedReady", "Parallel"]);
    spec.at("ordinals.start").at_least(0);
    for key in ["whenDeleted", "whenScaled"] {
        spec.at("persistentVolumeClaimRetentionPolicy").at(key).one_of(&["Retain", "Delete"]);
    }
    let is_rolling = spec.at("updateStrategy.type").one_of(&["RollingUpdate", "OnDelete"]).text() != "OnDelete";
    let rolling = spec.at("updateStrategy.rollingUpdate");
    rolling.invalid_if(rolling.is_set() && !is_rolling, "only allowed for updateStrategy 'RollingUpdate'");
    rolling.at("partition").at_least(0);
    if let Some(most) = rolling.get("maxUnavailable").filter(|most| most.cluster_has(STATEFUL_SET_MAX_UNAVAILABLE)) {
        most.invalid_if(common::count_or_percent(&most, 100) == Some(0), "cannot be 0");
    }
}

fn update(set: &Changes<'_>) {
    let mut mutable = vec![
        "replicas",
        "ordinals",
        "template",
        "updateStrategy",
        "persistentVolumeClaimRetentionPolicy",
        "minReadySeconds",
    ];
    mutable.extend(set.cluster.has(STATEFUL_SET_HISTORY).then_some("revisionHistoryLimit"));
    let named: Vec<_> = mutable.iter().map(|name| format!("'{name}'")).collect();
    set.fixed(
        "spec",
        &mutable,
        &format!("Forbidden: updates to statefulset spec for fields other than {} are forbidden", named.join(", ")),
    );
}
