//! NamespaceLifecycle: nothing is created in a namespace that is being deleted.

use std::sync::OnceLock;

use clearance_cluster::Cluster;
use clearance_model::{
    Text,
    cause::Cause,
    review::Operation,
    route,
    route::{Origin, Place},
};
use foldhash::HashMap;

use crate::{Draft, Purpose, Request, Ruling, Stage, StageName};

pub const NAME: StageName = StageName("NamespaceLifecycle");

/// The namespaces that are being deleted, by name. A manifest of the same name does not bring one back.
struct Terminating(HashMap<Text, Origin>);

fn terminating(cluster: &Cluster) -> &HashMap<Text, Origin> {
    let find = || {
        let all = cluster.facts.namespaces.definitions().iter().filter(|one| one.is_terminating);
        // The server drops the `status` of a manifest.
        let stored = all.filter(|one| !one.meta.uid.is_empty() || !cluster.is_reported(one.origin));
        Terminating(stored.map(|one| (one.meta.name.clone(), one.origin)).collect())
    };
    &cluster.derived::<OnceLock<Terminating>>().get_or_init(find).0
}

pub struct NamespaceLifecycle;

impl Stage for NamespaceLifecycle {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        !terminating(cluster).is_empty() && cluster.control_plane.plugin(NAME.0) != Some(false)
    }

    /// What the namespace still holds is deleted with it, and nobody creates it again.
    fn handles(&self, request: &Request<'_, '_>) -> bool {
        request.operation == Operation::Create
            && !request.is_stored
            && request.purpose != Purpose::Webhook
            && !["namespaces", "localsubjectaccessreviews"].contains(&request.resource.plural)
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let name = request.namespace;
        let Some(&origin) = terminating(request.view.cluster).get(name) else { return Ruling::Pass };
        let exists = !request.is_consequence() && draft.trace.operation == Operation::Update;
        if exists || draft.trace.rulings.iter().any(|earlier| earlier.stage == NAME) {
            return Ruling::Pass;
        }
        let text = format!("unable to create new content in namespace {name} because it is being terminated");
        let phase = Place { origin, route: route!["status", "phase"] };
        Ruling::refuse(Some(name), Cause::needed(route!["metadata", "namespace"]), text, Some(phase))
    }
}
