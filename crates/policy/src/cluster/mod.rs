//! The engines as stages of the admission chain, with the cluster as their facts.

mod catalogue;
mod concealment;
mod facts;
mod others;
mod prepared;
mod results;
mod sets;
mod stage;

use clearance_engine::{
    admission::{self, Stage},
    cluster::Cluster,
};
use stage::PolicyStage;

use crate::Engine;

static STAGES: [&dyn Stage; 4] = [
    &PolicyStage(Engine::MutatingAdmissionPolicy),
    &PolicyStage(Engine::ValidatingAdmissionPolicy),
    &PolicyStage(Engine::Gatekeeper),
    &PolicyStage(Engine::Kyverno),
];

/// Makes the cluster's admission chain run the policies among its facts. Nothing is compiled until it is needed.
pub fn install(cluster: &Cluster) {
    admission::install(cluster, &STAGES);
    admission::policies::install(cluster, &others::Others);
}

/// The policies among a cluster's facts, and the objects that steer them.
pub fn policies_of(cluster: &Cluster) -> Vec<serde_json::Value> {
    sets::Sets::of(cluster).documents.iter().map(|document| document.value.clone()).collect()
}
