//! The chain of authorizers, in the order that the control plane configures.

use std::borrow::Cow;

use clearance_cluster::{View, control_plane::Authorizer};
use clearance_model::{
    Text,
    access_request::AccessRequest,
    user::{MASTERS, User},
};
use itertools::Itertools;

use super::{
    node_authorizer, rbac,
    rbac::{Grant, Permissions},
};

/// What the API server answers.
#[derive(Clone, Debug)]
pub enum Decision<'c> {
    Allowed(AllowedBy<'c>),
    /// With each authorizer's reason, where it gives one.
    Refused(Vec<Cow<'static, str>>),
    /// This authorizer has the say, and its policy is not among the facts.
    Unknown(Text),
}

/// Why a request is allowed.
#[derive(Clone, Debug)]
pub enum AllowedBy<'c> {
    /// The user is in `system:masters`, so no authorizer is asked.
    Masters,
    AlwaysAllow,
    Node(node_authorizer::NodeAccess<'c>),
    Rbac(Grant<'c>),
}

impl Decision<'_> {
    /// Whether the request is known to be allowed.
    pub fn is_allowed(&self) -> bool {
        matches!(self, Self::Allowed(_))
    }

    /// The `status.reason` of a SubjectAccessReview.
    pub fn reason(&self) -> String {
        match self {
            Self::Allowed(AllowedBy::Rbac(grant)) => grant.reason(),
            Self::Allowed(_) | Self::Unknown(_) => String::new(),
            Self::Refused(reasons) => reasons.join("\n"),
        }
    }
}

/// Whether `user` may make `request`. The user's groups are taken as given.
pub fn authorize<'c>(view: View<'c>, user: &User, request: &AccessRequest<'_>) -> Decision<'c> {
    if user.in_group(MASTERS) {
        return Decision::Allowed(AllowedBy::Masters);
    }
    let (mut reasons, mut undecided) = (Vec::new(), None);
    for authorizer in &view.control_plane.authorizers {
        let verdict = match authorizer {
            Authorizer::AlwaysAllow => Ok(AllowedBy::AlwaysAllow),
            Authorizer::AlwaysDeny => Err("Everything is forbidden.".into()),
            Authorizer::Node => node_authorizer::authorize(view, user, request).map(AllowedBy::Node),
            Authorizer::Rbac => by_rbac(view, user, request).map(AllowedBy::Rbac),
            // ABAC never denies, so a later authorizer can still settle it.
            Authorizer::Abac => {
                undecided = Some(authorizer.name().into());
                continue;
            }
            Authorizer::Opaque(name) => return Decision::Unknown(name.clone()),
        };
        match verdict {
            Ok(reason) => return Decision::Allowed(reason),
            Err(_) if lacks_facts(view, authorizer, user, request) => undecided = Some(authorizer.name().into()),
            Err(reason) => reasons.extend((!reason.is_empty()).then_some(reason)),
        }
    }
    undecided.map_or(Decision::Refused(reasons), Decision::Unknown)
}

/// Whether an object that could not be listed might make `authorizer` allow the request.
fn lacks_facts(view: View<'_>, authorizer: &Authorizer, user: &User, request: &AccessRequest<'_>) -> bool {
    match authorizer {
        Authorizer::Rbac => view.forbidden_rbac(request.namespace).is_some(),
        Authorizer::Node => {
            user.as_node().is_some() && view.forbidden(node_authorizer::deciding_kinds(request), "").is_some()
        }
        _ => false,
    }
}

fn by_rbac<'c>(view: View<'c>, user: &User, request: &AccessRequest<'_>) -> Result<Grant<'c>, Cow<'static, str>> {
    let permissions = Permissions::of(view, user, request.namespace);
    let grant = permissions.grants(request).next();
    grant.ok_or_else(|| match permissions.resolution_errors().as_slice() {
        [] => "".into(),
        errors => format!("RBAC: {}", aggregate(errors)).into(),
    })
}

/// Several errors as one, as the API server writes them.
pub fn aggregate(errors: &[String]) -> String {
    match errors.iter().unique().collect_vec().as_slice() {
        [only] => (*only).clone(),
        several => format!("[{}]", several.iter().join(", ")),
    }
}

/// Everyone whom the authorizers allow to make a request, beside `system:masters`.
#[derive(Debug, Default)]
pub struct Allowed<'c> {
    /// `AlwaysAllow` is in the chain.
    pub everyone: bool,
    pub grants: Vec<Grant<'c>>,
    pub nodes: node_authorizer::AllowedNodes<'c>,
    /// The authorizers whose policy is not among the facts, and which may change the answer.
    pub undecided: Vec<&'c str>,
}

/// Who may make `request`.
pub fn who_can<'c>(view: View<'c>, request: &AccessRequest<'_>) -> Allowed<'c> {
    let mut allowed = Allowed::default();
    for authorizer in &view.cluster.control_plane.authorizers {
        if lacks_facts(view, authorizer, &User::node("any"), request) {
            allowed.undecided.push(authorizer.name());
        }
        match authorizer {
            Authorizer::AlwaysAllow => allowed.everyone = true,
            Authorizer::AlwaysDeny => {}
            Authorizer::Node => allowed.nodes = node_authorizer::who_can(view, request),
            Authorizer::Rbac => allowed.grants = rbac::who_can(view, request),
            Authorizer::Abac | Authorizer::Opaque(_) => allowed.undecided.push(authorizer.name()),
        }
    }
    allowed
}
