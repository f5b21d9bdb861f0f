//! What each kubelet must be allowed for its pods to run.

use rayon::prelude::*;

use crate::{
    Text,
    cluster::Cluster,
    gates::{
        authorization::{Decision, authorize},
        node::{self, Kind, Reached},
    },
    model::{request::Request, user::User},
    plans::migrate::Breakage,
};

/// Every node that the input defines or has a pod on.
pub(super) fn node_names(cluster: &Cluster) -> Vec<&str> {
    let mut names = node::names(cluster.view());
    names.extend(cluster.facts.nodes.iter(None).map(|node| node.name()));
    names.sort_unstable();
    names.dedup();
    names
}

/// For each kubelet with a node's identity, the first thing that it needs and is not known to be allowed.
pub(super) fn unmet(cluster: &Cluster) -> Vec<Breakage> {
    let unmet = node_names(cluster).into_par_iter().filter_map(|name| {
        let (user, selected, reached) = (User::node(name), [Text::from(name)], node::reach(cluster.view(), name));
        let own = [
            Request::new("patch", "", "nodes/status").named(name),
            Request { selected_nodes: &selected, ..Request::new("watch", "", "pods") },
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

fn request<'r>(reached: &'r Reached<'_>) -> Option<Request<'r>> {
    let resource = match reached.kind {
        Kind::Secret => "secrets",
        Kind::ConfigMap => "configmaps",
        Kind::PersistentVolumeClaim => "persistentvolumeclaims",
        Kind::PersistentVolume => "persistentvolumes",
        // Whether a kubelet asks for these depends on its release.
        Kind::ServiceAccount | Kind::ResourceClaim => return None,
    };
    Some(Request::new("get", "", resource).in_namespace(&reached.namespace).named(&reached.name))
}
