//! The PersistentVolumeClaims that a request makes: its own object, or those of a StatefulSet's pod.

use clearance_manifest::Node;
use clearance_model::{Text, amount::Amount, fields::Fields, resources::amount_at, route, route::Route};

use crate::Request;

pub(crate) struct NewClaim {
    pub size: Amount,
    pub class: Text,
    /// From the claim to its size. A pod has no field for it.
    pub route: Route,
}

pub(crate) fn of(request: &Request<'_, '_>) -> Vec<NewClaim> {
    let default_class = || {
        let mut classes = request.view.facts.storage_classes.iter(request.view.source);
        classes
            .find(|class| class.meta.annotations.get("storageclass.kubernetes.io/is-default-class") == Some("true"))
            .map(|class| class.name())
    };
    let read = |claim: Node<'_>| {
        let size = amount_at(claim.at(&["spec", "resources", "requests", "storage"])?).ok()?;
        let class = claim.at(&["spec", "storageClassName"]).and_then(Node::as_str).map(Text::from);
        let class = class.or_else(|| default_class().map(Text::from)).unwrap_or_default();
        Some(NewClaim {
            size,
            class,
            route: if request.workload.is_some() {
                route!["spec", "volumes"]
            } else {
                route!["spec", "resources", "requests", "storage"]
            },
        })
    };
    match request.workload {
        None if request.resource.is("", "persistentvolumeclaims") => {
            request.with_tree(read).flatten().into_iter().collect()
        }
        Some(own) if request.is_new_pod() && !own.claim_templates.is_empty() && !own.is_stored() => {
            let all = |set: Node<'_>| {
                set.get("spec")
                    .into_iter()
                    .flat_map(|spec| spec.each("volumeClaimTemplates"))
                    .filter_map(read)
                    .collect()
            };
            request.view.with_manifest(own, all).unwrap_or_default()
        }
        _ => Vec::new(),
    }
}
