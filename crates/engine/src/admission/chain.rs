//! The stages in the API server's order, and a request's way through them.

use std::sync::OnceLock;

use super::{
    draft::Draft,
    places::Places,
    policies,
    record::{Record, Ruling, StageName, StageRuling},
    request::{Request, Requester},
    stage::{Reads, Stage},
    stages,
    stages::pod_security,
    summary::Admission,
};
use crate::{
    cluster::{Cluster, View},
    model::{Object, workload::Workload},
};

/// A place in the order.
enum Slot {
    BuiltIn(&'static dyn Stage),
    /// For the stage of this name, if another crate has installed one.
    Open(StageName),
}

/// Mutation goes through this list, and then validation does. The object's own validation stands between the two.
const ORDER: &[Slot] = &[
    Slot::BuiltIn(&stages::validation::Validation),
    Slot::BuiltIn(&stages::limit_ranger::LimitRanger),
    Slot::BuiltIn(&stages::service_account::ServiceAccount),
    Slot::BuiltIn(&stages::node_restriction::NodeRestriction),
    Slot::BuiltIn(&stages::scc::PSP),
    Slot::BuiltIn(&stages::pod_security::PodSecurity),
    Slot::BuiltIn(&stages::priority::Priority),
    Slot::BuiltIn(&stages::default_tolerations::DefaultTolerations),
    Slot::BuiltIn(&stages::runtime_class::RuntimeClass),
    Slot::Open(stages::MUTATING_POLICY),
    Slot::BuiltIn(&stages::scc::SCC),
    Slot::BuiltIn(&stages::inline_volumes::InlineVolumes),
    Slot::Open(stages::VALIDATING_POLICY),
    Slot::Open(stages::GATEKEEPER),
    Slot::Open(stages::KYVERNO),
    Slot::BuiltIn(&stages::webhooks::Webhooks),
    Slot::BuiltIn(&stages::resource_quota::ResourceQuota),
    Slot::BuiltIn(&stages::dry_run::Server),
];

#[derive(Default)]
struct Chain {
    installed: OnceLock<&'static [&'static dyn Stage]>,
    active: OnceLock<Vec<&'static dyn Stage>>,
}

/// Fills the open slots of a cluster's chain, before it judges anything.
pub fn install(cluster: &Cluster, stages: &'static [&'static dyn Stage]) {
    cluster.derived::<Chain>().installed.get_or_init(|| stages);
}

/// What [`install`] was given.
pub fn installed(cluster: &Cluster) -> &'static [&'static dyn Stage] {
    cluster.derived::<Chain>().installed.get().copied().unwrap_or_default()
}

fn active(cluster: &Cluster) -> &[&'static dyn Stage] {
    cluster.derived::<Chain>().active.get_or_init(|| {
        let stages = ORDER.iter().filter_map(|slot| match slot {
            Slot::BuiltIn(stage) => Some(*stage),
            Slot::Open(name) => installed(cluster).iter().copied().find(|stage| stage.name() == *name),
        });
        stages.filter(|stage| stage.is_active(cluster)).collect()
    })
}

/// All that any stage reads of `workload`.
pub(super) fn reads(view: View<'_>, workload: &Object<Workload>) -> Reads {
    active(view.cluster).iter().fold(Reads::TYPED, |all, stage| all | stage.reads(view, workload))
}

pub(super) fn run<'c>(request: Request<'c, '_>) -> (Admission<'c>, Record<'c>) {
    let (view, workload) = (request.view, request.workload);
    let explains = request.requester == Requester::Explainer;
    let object = (explains || reads(view, workload).is_whole()).then(|| request.load()).flatten();
    let mut draft = Draft::new(&request, object);
    if !workload.is_pod() {
        each(&request, &mut draft, |stage, draft| stage.mutate_controller(&request, draft));
        each(&request, &mut draft, |stage, draft| stage.validate_controller(&request, draft));
        draft.make_pod();
    }
    let has_moved = std::mem::take(&mut draft.is_replaced);
    if request.requester != Requester::Webhook {
        each(&request, &mut draft, |stage, draft| stage.mutate(&request, draft));
    }
    if draft.is_replaced && !draft.record.steps.iter().any(|step| matches!(step.ruling, Ruling::Refuse(_))) {
        draft.is_reinvoked = true;
        each(&request, &mut draft, |stage, draft| stage.mutate(&request, draft));
    }
    each(&request, &mut draft, |stage, draft| stage.validate(&request, draft));

    draft.record.pod = draft.take_whole().filter(|_| explains).map(Box::new);
    let pod_security = draft.pod_security.take().unwrap_or_else(|| pod_security::verdict(&request, &draft));
    let (pod, unread_namespace) = (draft.pod().clone(), pod_security::unread_namespace(&request));
    let Draft { policy, invalid, mut record, is_replaced, .. } = draft;
    let mut admission =
        Admission { view, creator: request.creator, policy, pod, invalid, pod_security, unread_namespace };
    if has_moved || is_replaced {
        Places::new(&workload.pod, &admission.pod).map_to_source(&mut admission, &mut record);
    }
    policies::share(view.cluster, &mut record.policies);
    (admission, record)
}

/// One phase of every stage.
fn each<'c>(request: &Request<'c, '_>, draft: &mut Draft<'c>, phase: impl Fn(&dyn Stage, &mut Draft<'c>) -> Ruling) {
    let was_admitted = request.workload.is_running_alone();
    for stage in active(request.view.cluster) {
        draft.stage = stage.name();
        match phase(*stage, draft) {
            Ruling::Pass => {}
            _ if was_admitted && !stage.judges_running(request.view) => {}
            ruling => draft.record.steps.push(StageRuling { stage: stage.name(), ruling }),
        }
    }
}
