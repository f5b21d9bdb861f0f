//! What each kubelet must be allowed for its pods to run.

use clearance_access::{
    authorization::{Decision, authorize},
    node_authorizer,
    node_authorizer::{Reached, ReferencedKind},
};
use clearance_cluster::Cluster;
use clearance_model::{Text, access_request::AccessRequest, user::User};
use rayon::prelude::*;

use crate::migrate::Breakage;

/// Every node that the input defines or has a pod on.
pub(super) fn node_names(cluster: &Cluster) -> Vec<&str> {
    let mut names = node_authorizer::names(cluster.view());
    names.extend(cluster.facts.nodes.iter(None).map(|node| node.name()));
    names.sort_unstable();
    names.dedup();
    names
}

/// For each kubelet with a node's identity, the first thing that it needs and is not known to be allowed.
pub(super) fn unmet(cluster: &Cluster) -> Vec<Breakage> {
    let unmet = node_names(cluster).into_par_iter().filter_map(|name| {
        let (user, selected, reached) =
            (User::node(name), [Text::from(name)], node_authorizer::reach(cluster.view(), name));
        let own = [
            AccessRequest::new("patch", "", "nodes/status").named(name),
            AccessRequest { selected_nodes: &selected, ..AccessRequest::new("watch", "", "pods") },
        ];
        own.into_iter().chain(reached.iter().filter_map(request)).find_map(|request| {
            match authorize(cluster.view(), &user, &request) {
                Decision::Allowed(_) => None,
                Decision::Refused(_) => Some(Breakage::certain(&user.name, format!("it could not {request}"))),
                Decision::Unknown(authorizer) => {
                    Some(Breakage::unknown(&user.name, format!("whether it may {request} depends on `{authorizer}`")))
                }
            }
        })
    });
    unmet.collect()
}

fn request<'r>(reached: &'r Reached<'_>) -> Option<AccessRequest<'r>> {
    let resource = match reached.kind {
        ReferencedKind::Secret => "secrets",
        ReferencedKind::ConfigMap => "configmaps",
        ReferencedKind::PersistentVolumeClaim => "persistentvolumeclaims",
        ReferencedKind::PersistentVolume => "persistentvolumes",
        // Whether a kubelet asks for these depends on its release.
        ReferencedKind::ServiceAccount | ReferencedKind::ResourceClaim => return None,
    };
    Some(AccessRequest::new("get", "", resource).in_namespace(&reached.namespace).named(&reached.name))
}
