//! What the API server does between mutation and the validating plugins: it drops what its release lacks, and
//! validates the object.

use clearance_api::{
    defaults, pod_strategy, validation,
    validation::{Flaw, Invalid},
};
use clearance_cluster::{Cluster, View};
use clearance_manifest::{Node, Tree};
use clearance_model::{
    Object,
    cause::Cause,
    data::pod_features::POD_RESOURCES,
    json_edit::set,
    route,
    workload::{Workload, WorkloadKind},
    written::WrittenWorkload,
};

use crate::{Denial, Draft, Ground, Purpose, Reads, Request, Ruling, Stage, StageName, api_error::ApiError};

pub const NAME: StageName = StageName("Validation");

pub struct Validation;

impl Stage for Validation {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, _: &Cluster) -> bool {
        true
    }

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        request.workload.is_some() && (request.purpose != Purpose::Webhook || request.is_made())
    }

    /// What a server has stored, it has validated, and a snapshot of it lacks some fields.
    fn reads(&self, _: View<'_>, workload: &Object<Workload>) -> Reads {
        if workload.is_stored() { Reads::TYPED } else { Reads::all_of(workload) }
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let (cluster, Some(workload)) = (request.view.cluster, request.workload) else { return Ruling::Pass };
        let shape = if request.is_made() { WorkloadKind::POD } else { workload.shape };
        let of_tree = |node: Node<'_>| Some(validation::flaws(cluster, WrittenWorkload::new(node, shape).ok()??));
        let flaws = match draft.object().filter(|_| draft.is_rewritten) {
            _ if workload.is_stored() => None,
            Some(object) => Tree::with_json(object, of_tree),
            None => request.with_tree(of_tree),
        };
        let (own, malformed): (Vec<_>, Vec<_>) =
            flaws.iter().flatten().flatten().partition(|flaw| flaw.is_of_controller);
        if flaws.is_some() {
            draft.trace.invalid = malformed
                .iter()
                .map(|flaw| Invalid { route: flaw.route.clone(), reason: flaw.reason.clone() })
                .collect();
        }
        if !request.is_new_pod() {
            let ground = |flaw: &Flaw| Ground {
                cause: Cause::needed(flaw.route.clone()),
                text: format!("{}: {}", flaw.route, flaw.reason),
                set_by: None,
            };
            return refuse(own.into_iter().map(ground).collect());
        }
        draft.set_pod(pod_strategy::prepare(draft.pod().clone(), cluster));
        if !draft.demands().resources.is_empty() && !cluster.has(POD_RESOURCES) {
            draft.demands_mut().resources = Default::default();
            draft.patch(|pod| set(pod, &route!["spec", "resources"], serde_json::Value::Null));
        }
        if !(workload.is_pod() && workload.is_stored()) {
            draft.patch(|pod| defaults::merge_label_keys(cluster, pod));
        }
        let found = validation::validate(cluster, workload, draft.pod())
            .into_iter()
            .chain(std::mem::take(&mut draft.trace.invalid));
        let found = found.map(|invalid| (Cause::needed(invalid.route.clone()), invalid));
        let found: Vec<_> = found.chain(validation::resources(draft.demands())).collect();
        draft.trace.invalid = found.iter().map(|(_, invalid)| invalid.clone()).collect();
        let ground =
            |(cause, Invalid { route, reason })| Ground { cause, text: format!("{route}: {reason}"), set_by: None };
        refuse(found.into_iter().map(ground).collect())
    }
}

fn refuse(grounds: Vec<Ground>) -> Ruling {
    if grounds.is_empty() {
        return Ruling::Pass;
    }
    Ruling::Refuse(Denial { failure: ApiError::Invalid, ..Denial::on(None, grounds) })
}
