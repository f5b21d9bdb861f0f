//! NodeRestriction: a kubelet may create only its own mirror pods.

use crate::{
    admission::{
        draft::Draft,
        record::{Denial, Ground, Ruling, StageName},
        request::Request,
        stage::{Reads, Stage},
    },
    cluster::View,
    gates::{api_error::ApiError, cause::Cause, node_restriction},
    model::{Object, review::AdmissionRequest, workload::Workload},
    route,
};

pub const NAME: StageName = StageName("NodeRestriction");

pub(in crate::admission) struct NodeRestriction;

impl Stage for NodeRestriction {
    fn name(&self) -> StageName {
        NAME
    }

    fn reads(&self, view: View<'_>, pod: &Object<Workload>) -> Reads {
        let is_of_node =
            || pod.pod.is_mirror() || view.settings.user.as_ref().is_some_and(|user| user.as_node().is_some());
        if pod.is_pod() && !pod.is_stored() && is_of_node() { Reads::IDENTITY } else { Reads::TYPED }
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let workload = request.workload;
        let node = request.creator.as_ref().filter(|user| user.as_node().is_some() && !workload.is_stored());
        let Some((node, pod)) = node.and_then(|node| Some((node, request.load()?))) else { return Ruling::Pass };
        let refuse = |failure, text| {
            let ground = Ground { cause: Cause::needed(route!["metadata"]), text, set_by: None };
            Ruling::Refuse(Denial { failure, ..Denial::on(None, vec![ground]) })
        };
        let (view, write) = (request.view, AdmissionRequest::of_new_pod(node.clone(), workload.namespace(), pod));
        let verdict = match node_restriction::admit(view, &write) {
            // Files seldom hold Nodes, where the facts of a review are all that there is.
            Err(ApiError::NotFound(_)) if request.object.is_none() && !view.has_listed("Node", "") => {
                draft.assume("the Node of a mirror pod exists");
                node_restriction::admit_past_owner(view, &write)
            }
            verdict => verdict,
        };
        match verdict {
            Ok(()) => Ruling::Pass,
            Err(ApiError::Unknown(why)) => Ruling::Unknown(why),
            Err(ApiError::NotFound(object)) => refuse(ApiError::NotFound, object),
            Err(ApiError::Malformed(why)) => refuse(ApiError::Malformed, why),
            Err(ApiError::Forbidden(why) | ApiError::Invalid(why)) => refuse(ApiError::Forbidden, why),
        }
    }
}
