//! NodeRestriction: a kubelet may write only what belongs to its own node.

use clearance_cluster::View;
use clearance_model::{
    Object, Text,
    json::without_nulls,
    review::{AdmissionRequest, GroupKind, GroupResource},
    workload::Workload,
};

use crate::{
    Draft, Purpose, Reads, Request, Resource, Ruling, Stage, StageName, api_error::ApiError, node_restriction,
};

pub const NAME: StageName = StageName("NodeRestriction");

pub struct NodeRestriction;

impl Stage for NodeRestriction {
    fn name(&self) -> StageName {
        NAME
    }

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        request.user.as_ref().is_some_and(|user| user.as_node().is_some()) && !request.is_stored()
    }

    fn reads(&self, view: View<'_>, pod: &Object<Workload>) -> Reads {
        let is_of_node =
            || pod.pod.is_mirror() || view.settings.user.as_ref().is_some_and(|user| user.as_node().is_some());
        if pod.is_pod() && !pod.is_stored() && is_of_node() { Reads::IDENTITY } else { Reads::TYPED }
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let Resource { plural, subresource, .. } = request.resource;
        let write = AdmissionRequest {
            uid: Text::default(),
            operation: request.operation,
            resource: GroupResource {
                group: request.resource.group().into(),
                version: Text::default(),
                resource: plural.into(),
            },
            kind: GroupKind::default(),
            subresource: subresource.into(),
            namespace: request.namespace.into(),
            name: request.name.into(),
            user: request.user.clone().unwrap_or_default(),
            object: without_nulls(request.written().unwrap_or_default().into_owned()),
            old_object: request.old_object.cloned().unwrap_or_default(),
        };
        let view = request.view;
        let verdict = match node_restriction::admit(view, &write) {
            // Files seldom hold Nodes, where the facts of a review are all that there is.
            Err(ApiError::NotFound(_))
                if request.is_new_pod() && request.purpose != Purpose::Review && !view.has_listed("Node", "") =>
            {
                draft.assume("the Node of a mirror pod exists");
                node_restriction::admit_past_owner(view, &write)
            }
            verdict => verdict,
        };
        verdict.map_or_else(Ruling::from, |()| Ruling::Pass)
    }
}
