//! What the API server does between mutation and the validating plugins: it drops what its release lacks, and
//! validates the object.

use crate::{
    admission::{
        draft::Draft,
        record::{Denial, Ground, Ruling, StageName},
        request::{Request, Requester},
        stage::Stage,
        whole,
    },
    cluster::{Cluster, Flaw},
    data::pod_features::POD_RESOURCES,
    gates::{api_error::ApiError, cause::Cause, defaulting, validation, validation::Invalid},
    route,
};

pub const NAME: StageName = StageName("Validation");

pub(in crate::admission) struct Validation;

impl Stage for Validation {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, _: &Cluster) -> bool {
        true
    }

    fn validate_controller<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let own = validation::flaws(request.view.cluster, draft.details()).filter(|flaw| flaw.is_of_controller);
        let ground = |flaw: &Flaw| Ground {
            cause: Cause::needed(route![]),
            text: format!("{}: {}", flaw.route, flaw.reason),
            set_by: None,
        };
        refuse(own.map(ground).collect())
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let (cluster, workload) = (request.view.cluster, request.workload);
        if request.requester == Requester::Webhook {
            return Ruling::Pass;
        }
        draft.set_pod(defaulting::prepare(draft.pod().clone(), cluster));
        if !draft.demands().resources.is_empty() && !cluster.has(POD_RESOURCES) {
            draft.demands_mut().resources = Default::default();
            draft.patch(|pod| whole::set(pod, &route!["spec", "resources"], serde_json::Value::Null));
        }
        if !(workload.is_pod() && workload.is_stored()) {
            draft.patch(|pod| whole::merge_label_keys(cluster, pod));
        }
        let malformed = validation::flaws(cluster, draft.details()).filter(|flaw| !flaw.is_of_controller);
        let malformed = malformed.map(|flaw| Invalid { route: flaw.route.clone(), reason: flaw.reason.clone() });
        let found = validation::validate(cluster, workload, draft.pod()).into_iter().chain(malformed);
        let found = found.map(|invalid| (Cause::needed(invalid.route.clone()), invalid));
        let found: Vec<_> = found.chain(validation::resources(draft.demands())).collect();
        draft.invalid = found.iter().map(|(_, invalid)| invalid.clone()).collect();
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
