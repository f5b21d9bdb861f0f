//! What the policy engines, which are in another crate, do beside being stages.

use std::{
    hash::{Hash, Hasher},
    sync::{Arc, Mutex, OnceLock},
};

use foldhash::HashSet;
use rayon::prelude::*;
use serde_json::Value;

use super::record::{PolicyResult, StageName};
use crate::{
    cluster::{Cluster, Listed, View},
    model::Object,
    route::Route,
};

/// The stages that another crate may install.
pub const MUTATING_POLICY: StageName = StageName("MutatingAdmissionPolicy");
pub const VALIDATING_POLICY: StageName = StageName("ValidatingAdmissionPolicy");
pub const GATEKEEPER: StageName = StageName("Gatekeeper");
pub const KYVERNO: StageName = StageName("Kyverno");

/// Among the kinds that a snapshot names, this stands for those of all engines.
pub const LISTED_POLICIES: &str = "policies";

/// What policies say of one object. Many objects get the same result, and share it.
pub type PolicyResults = Vec<Arc<PolicyResult>>;

/// The engine that answers the webhook of this name with its policies.
pub fn engine_of_webhook(name: &str) -> Option<StageName> {
    match name {
        "validation.gatekeeper.sh" | "mutation.gatekeeper.sh" => Some(GATEKEEPER),
        _ if name.contains("validate.kyverno.svc") || name.contains("mutate.kyverno.svc") => Some(KYVERNO),
        _ => None,
    }
}

/// A policy that does not compile.
#[derive(Debug)]
pub struct BrokenPolicy {
    pub policy: Object<()>,
    pub route: Route,
    pub message: String,
}

pub trait Engines: Sync {
    fn has_policies(&self, cluster: &Cluster) -> bool;

    fn broken(&self, cluster: &Cluster) -> Vec<BrokenPolicy>;

    /// What policies say of an object that is no workload. Nothing, if none is for its kind.
    fn judge(&self, view: View<'_>, listed: &Listed) -> Option<Object<PolicyResults>>;

    /// Whether the facts are taken to hold the policies of this engine.
    fn covers(&self, cluster: &Cluster, engine: StageName) -> bool;
}

#[derive(Default)]
struct Installed {
    engines: OnceLock<&'static dyn Engines>,
    others: OnceLock<Vec<Object<PolicyResults>>>,
    results: Mutex<HashSet<Shared>>,
    planned: OnceLock<Vec<Value>>,
}

#[derive(PartialEq)]
struct Shared(Arc<PolicyResult>);

impl Eq for Shared {}

impl Hash for Shared {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.0.policy, &self.0.message).hash(state);
        self.0.causes.iter().for_each(|cause| cause.route.hash(state));
    }
}

/// Replaces each result with an equal one that is already held.
pub(super) fn share(cluster: &Cluster, results: &mut PolicyResults) {
    if results.is_empty() {
        return;
    }
    let Ok(mut held) = cluster.derived::<Installed>().results.lock() else { return };
    for result in results {
        let own = Shared(result.clone());
        match held.get(&own) {
            Some(Shared(equal)) => *result = equal.clone(),
            None => drop(held.insert(own)),
        }
    }
}

/// Whether verdicts take in what the webhook of this name does.
pub(super) fn models_webhook(cluster: &Cluster, name: &str) -> bool {
    let engines = cluster.derived::<Installed>().engines.get();
    engines.zip(engine_of_webhook(name)).is_some_and(|(engines, engine)| engines.covers(cluster, engine))
}

pub fn install(cluster: &Cluster, engines: &'static dyn Engines) {
    cluster.derived::<Installed>().engines.get_or_init(|| engines);
}

fn engines(cluster: &Cluster) -> Option<&'static dyn Engines> {
    cluster.derived::<Installed>().engines.get().copied().filter(|engines| engines.has_policies(cluster))
}

pub(crate) fn are_present(cluster: &Cluster) -> bool {
    engines(cluster).is_some()
}

pub(crate) fn broken(cluster: &Cluster) -> Vec<BrokenPolicy> {
    engines(cluster).map_or_else(Vec::new, |engines| engines.broken(cluster))
}

/// The objects under review that are no workloads, with what policies say of them.
pub(crate) fn others(cluster: &Cluster) -> &[Object<PolicyResults>] {
    let known = &cluster.derived::<Installed>().others;
    // Worked out before it is stored, since a thread that waits for its helpers may take up another caller's work.
    if let (None, Some(engines)) = (known.get(), engines(cluster)) {
        let reported = cluster.annex.catalogue.par_iter().filter(|listed| cluster.is_reported(listed.origin));
        let judged =
            reported.filter_map(|listed| engines.judge(View { cluster, source: Some(listed.origin.source) }, listed));
        let judged = judged.filter(|object| !object.body.is_empty()).collect();
        known.get_or_init(|| judged);
    }
    known.get().map_or(&[], Vec::as_slice)
}

/// Adds policies that a plan would create, before the cluster judges anything.
pub(crate) fn plan(cluster: &Cluster, documents: Vec<Value>) {
    cluster.derived::<Installed>().planned.get_or_init(|| documents);
}

pub fn planned(cluster: &Cluster) -> &[Value] {
    cluster.derived::<Installed>().planned.get().map_or(&[], Vec::as_slice)
}
