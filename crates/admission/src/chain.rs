//! The stages in the API server's order, and a request's way through them.

use std::{
    hash::{Hash, Hasher},
    sync::{Arc, Mutex, PoisonError},
};

use clearance_cluster::{Cluster, View};
use clearance_model::{Object, review::Operation, workload::Workload};
use foldhash::HashSet;

use crate::{
    Body, Draft, Namesake, PolicyResult, Purpose, Reads, Request, Ruling, Stage, StageName, StageRuling, Trace,
    places::Places, stages,
};

/// A place in the order.
enum Slot {
    BuiltIn(&'static dyn Stage),
    /// For the policy engine of this name.
    Engine(StageName),
}

/// Mutation goes through this list, and then validation does. The first four are no plugins: an operator's part,
/// the API server's own checks, and the installer's order.
const ORDER: &[Slot] = &[
    Slot::BuiltIn(&stages::operator::Operator),
    Slot::BuiltIn(&stages::escalation::Escalation),
    Slot::BuiltIn(&stages::validation::Validation),
    Slot::BuiltIn(&stages::install_order::InstallOrder),
    Slot::BuiltIn(&stages::namespace_lifecycle::NamespaceLifecycle),
    Slot::BuiltIn(&stages::limit_ranger::LimitRanger),
    Slot::BuiltIn(&stages::service_account::ServiceAccount),
    Slot::BuiltIn(&stages::mountable_secrets::MountableSecrets),
    Slot::BuiltIn(&stages::node_restriction::NodeRestriction),
    Slot::BuiltIn(&stages::scc::PSP),
    Slot::BuiltIn(&stages::pod_security::PodSecurity),
    Slot::BuiltIn(&stages::node_selector::NodeSelector),
    Slot::BuiltIn(&stages::priority::Priority),
    Slot::BuiltIn(&stages::default_tolerations::DefaultTolerations),
    Slot::BuiltIn(&stages::toleration_restriction::TolerationRestriction),
    Slot::BuiltIn(&stages::runtime_class::RuntimeClass),
    Slot::Engine(stages::MUTATING_POLICY),
    Slot::BuiltIn(&stages::scc::SCC),
    Slot::BuiltIn(&stages::inline_volumes::InlineVolumes),
    Slot::Engine(stages::VALIDATING_POLICY),
    Slot::Engine(stages::GATEKEEPER),
    Slot::Engine(stages::KYVERNO),
    Slot::Engine(stages::WEBHOOKS),
    Slot::BuiltIn(&stages::resource_quota::ResourceQuota),
    Slot::BuiltIn(&stages::dry_run::DryRun),
];

/// The admission chain of one cluster.
pub struct Chain {
    /// Those that have anything to do in this cluster.
    stages: Vec<&'static dyn Stage>,
    engines: &'static [&'static dyn Stage],
    /// Many objects get the same result from a policy, and share it.
    results: Mutex<HashSet<SharedResult>>,
}

#[derive(PartialEq)]
struct SharedResult(Arc<PolicyResult>);

impl Eq for SharedResult {}

impl Hash for SharedResult {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.0.policy, &self.0.message).hash(state);
        self.0.causes.iter().for_each(|cause| cause.route.hash(state));
    }
}

impl Chain {
    /// `engines` are the stages that evaluate the cluster's own policies.
    pub fn new(cluster: &Cluster, engines: &'static [&'static dyn Stage]) -> Self {
        let stages = ORDER.iter().filter_map(|slot| match slot {
            Slot::BuiltIn(stage) => Some(*stage),
            Slot::Engine(name) => engines.iter().copied().find(|stage| stage.name() == *name),
        });
        Self { stages: stages.filter(|stage| stage.is_active(cluster)).collect(), engines, results: Mutex::default() }
    }

    /// All that any stage reads of `workload`.
    pub(crate) fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        self.stages.iter().fold(Reads::TYPED, |all, stage| all | stage.reads(view, workload))
    }

    /// Sends `request` through every stage, and then each request that a controller makes of its object.
    pub fn admit<'c>(&self, request: Request<'c, '_>) -> Trace<'c> {
        let (view, workload) = (request.view, request.workload);
        let namesake = Namesake::of(&request).filter(|_| request.purpose != Purpose::Webhook);
        let update =
            namesake.and_then(|old| if let Body::At(own) = request.object { old.update(&request, own) } else { None });
        let mut draft = Draft::new(&request);
        if namesake.is_some() {
            draft.trace.operation = Operation::Update;
        }
        let request = if let Some(update) = &update { request.over(update) } else { request };
        let reads_json = |workload| self.reads(view, workload).overlaps(Reads::JSON);
        if request.purpose == Purpose::Explanation || workload.is_some_and(reads_json) {
            draft.load(&request);
        }
        let mut next = Some(request);
        while let Some(request) = next {
            draft.begin(&request);
            self.answer(&request, &mut draft);
            next = request.next();
        }
        let is_rearranged = draft.is_ever_rewritten;
        let mut trace = draft.finish();
        if let Some((workload, admitted)) = workload.zip(trace.pod.as_ref()).filter(|_| is_rearranged) {
            Places::new(&workload.pod, admitted).map_to_source(&mut trace);
        }
        if let Some(built) = workload.and_then(|workload| workload.built()) {
            stages::operator::doubt_refusals(built, &mut trace);
        }
        trace.unmodelled.retain(|name| !self.engines.iter().any(|engine| engine.answers_webhook(view.cluster, name)));
        self.share(&mut trace.policies);
        trace
    }

    fn answer<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) {
        if request.purpose != Purpose::Webhook || request.is_made() {
            self.phase(request, draft, |stage, draft| stage.mutate(request, draft));
        }
        if draft.is_rewritten && !draft.trace.rulings.iter().any(|one| matches!(one.ruling, Ruling::Refuse(_))) {
            draft.is_reinvoked = true;
            self.phase(request, draft, |stage, draft| stage.mutate(request, draft));
        }
        self.phase(request, draft, |stage, draft| stage.validate(request, draft));
    }

    fn phase<'c>(
        &self,
        request: &Request<'c, '_>,
        draft: &mut Draft<'c>,
        run: impl Fn(&dyn Stage, &mut Draft<'c>) -> Ruling,
    ) {
        let was_admitted = request.workload.is_some_and(|workload| workload.is_running_alone());
        for stage in self.stages.iter().filter(|stage| stage.handles(request)) {
            match draft.run(stage.name(), |draft| run(*stage, draft)) {
                Ruling::Pass => {}
                _ if was_admitted && !stage.judges_running(request.view) => {}
                ruling => draft.trace.rulings.push(StageRuling {
                    stage: stage.name(),
                    is_of_made: request.is_consequence() || request.built().is_some(),
                    ruling,
                }),
            }
        }
    }

    /// Replaces each result with an equal one that is already held.
    fn share(&self, results: &mut [Arc<PolicyResult>]) {
        if results.is_empty() {
            return;
        }
        let mut held = self.results.lock().unwrap_or_else(PoisonError::into_inner);
        for result in results {
            let own = SharedResult(result.clone());
            match held.get(&own) {
                Some(SharedResult(equal)) => *result = equal.clone(),
                None => drop(held.insert(own)),
            }
        }
    }
}
