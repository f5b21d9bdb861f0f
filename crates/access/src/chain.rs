//! The reason for a yes, a sentence to each object that takes part.

use clearance_model::{route, route::Place};

use crate::{
    authorization::AllowedBy,
    node_authorizer::{NodeAccess, NodePath, ReferenceField},
    rbac::Grant,
};

/// One sentence of an explanation, and the field that it is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    pub text: String,
    pub place: Option<Place>,
}

impl Link {
    /// A sentence about one field.
    pub fn at(place: Place, text: impl Into<String>) -> Self {
        Self { text: text.into(), place: Some(place) }
    }

    /// A sentence about nothing in the input.
    pub fn plain(text: impl Into<String>) -> Self {
        Self { text: text.into(), place: None }
    }
}

/// Why a request is allowed.
pub fn reason_chain(reason: &AllowedBy<'_>) -> Vec<Link> {
    match reason {
        AllowedBy::Masters => vec![Link::plain("Group system:masters is allowed before any authorizer is asked")],
        AllowedBy::AlwaysAllow => vec![Link::plain("the AlwaysAllow authorizer allows every request")],
        AllowedBy::Node(access) => node_chain(access),
        AllowedBy::Rbac(grant) => grant_chain(grant),
    }
}

/// The binding, the aggregation if there is one, and the rule.
pub fn grant_chain(grant: &Grant<'_>) -> Vec<Link> {
    let (role, source) = (grant.role.full_name(), grant.source.full_name());
    let mut chain = vec![Link::at(grant.bound.place(), grant.to_string())];
    if role != source {
        chain.push(Link::at(grant.role.place(route!["aggregationRule"]), format!("{role} aggregates {source}")));
    }
    chain.push(Link::at(grant.rule_place(), format!("{source} has the rule {}", grant.rule())));
    chain
}

/// The way from a node to an object.
pub fn node_chain(access: &NodeAccess<'_>) -> Vec<Link> {
    match access {
        NodeAccess::EveryNode => {
            vec![Link::plain("the Node authorizer allows this to every node; NodeRestriction limits writes")]
        }
        NodeAccess::OwnName => vec![Link::plain("the Node authorizer allows this to the node that the request names")],
        NodeAccess::Tied(tie) => vec![Link::at(tie.1.clone(), format!("{} ties it to the node", tie.0))],
        NodeAccess::Through(path) => path_chain(path),
    }
}

fn path_chain(&NodePath { pod, field, volume }: &NodePath<'_>) -> Vec<Link> {
    let scheduled = format!("Node {} runs {}", pod.node_name, pod.full_name());
    let mut chain = vec![Link::at(pod.pod_place(&route!["spec", "nodeName"]), scheduled)];
    let Some(field) = field else { return chain };
    let target = match volume.and_then(|volume| volume.spec.claim_ref.as_ref()) {
        Some(claim) => format!("PersistentVolumeClaim {}/{}", claim.namespace, claim.name),
        None => "it".into(),
    };
    let sentence = match field {
        ReferenceField::ServiceAccount => {
            format!("the pod runs as ServiceAccount {}/{}", pod.namespace(), pod.pod.service_account())
        }
        ReferenceField::PullSecret(_) => "the pod pulls images with it".into(),
        ReferenceField::Env(_) | ReferenceField::EnvFrom(..) => "a container's environment comes from it".into(),
        ReferenceField::ResourceClaim(_) => "the pod's `resourceClaims` name it".into(),
        ReferenceField::ExtendedResources => "it was made for the pod's extended resources".into(),
        ReferenceField::Volume(index) => {
            format!("the pod's volume `{}` uses {target}", pod.pod.spec.volumes[index].name)
        }
    };
    chain.push(Link::at(pod.pod_place(&field.route()), sentence));
    chain.extend(volume.map(|volume| {
        let (name, source) = (volume.full_name(), volume.spec.volume.source.key());
        Link::at(volume.place(route!["spec", source]), format!("the claim is bound to {name}, a `{source}` volume"))
    }));
    chain
}
