//! The engines as stages of the admission chain, with the cluster as their facts.

mod concealment;
mod exception_flags;
mod facts;
mod lookups;
mod prepared;
mod results;
mod sets;
mod stage;
mod webhook_stage;

use clearance_admission::{Chain, Stage};
use clearance_cluster::Cluster;
use itertools::Itertools;
use sets::Sets;
use stage::PolicyStage;

use crate::{Engine, InvalidPolicy};

static STAGES: [&dyn Stage; 5] = [
    &webhook_stage::Webhooks,
    &PolicyStage(Engine::MutatingAdmissionPolicy),
    &PolicyStage(Engine::ValidatingAdmissionPolicy),
    &PolicyStage(Engine::Gatekeeper),
    &PolicyStage(Engine::Kyverno),
];

/// The cluster's admission chain, with the policies among its facts. Nothing is compiled until it is needed.
pub fn chain(cluster: &Cluster) -> Chain {
    Chain::new(cluster, &STAGES)
}

pub fn has_policies(cluster: &Cluster) -> bool {
    !Sets::of(cluster).documents.is_empty()
}

/// The policies that do not compile.
pub fn invalid_policies(cluster: &Cluster) -> impl Iterator<Item = &InvalidPolicy> {
    Sets::all(cluster).flat_map(|set| &set.invalid).unique_by(|invalid| &invalid.place)
}

/// The policies among a cluster's facts, and the objects that steer them.
pub fn policies_of(cluster: &Cluster) -> Vec<serde_json::Value> {
    Sets::of(cluster).documents.iter().map(|document| document.value.clone()).collect()
}
