//! The Node authorizer: a kubelet reaches what its own pods need, and a few fixed things beside.
//!
//! It never denies. A refusal here means that the next authorizer is asked.

mod graph;
pub mod references;
mod resources;

use std::borrow::Cow;

use clearance_cluster::View;
use clearance_model::{
    ObjectName, Text,
    access_request::AccessRequest,
    data::{bootstrap_policy::BootstrapPolicy, node_features::LATER_RULES},
    rbac::PolicyRule,
    route::Place,
    user::User,
};
pub use graph::{NodePath, Reached, field_naming, names, pod, reach};
pub use references::{ReferenceField, ReferencedKind};
pub(super) use resources::deciding_kinds;

/// Why a node may make a request.
#[derive(Clone, Debug)]
pub enum NodeAccess<'c> {
    /// Every node may. For a write, NodeRestriction can still refuse.
    EveryNode,
    /// The request names the node itself, as the object or in a field selector.
    OwnName,
    /// One of the node's pods leads to the object.
    Through(NodePath<'c>),
    /// This field of this object ties it to the node.
    Tied(Box<(ObjectName, Place)>),
}

/// An access, or the API server's reason for having no opinion, which is often empty.
pub(crate) type NodeDecision<'c> = Result<NodeAccess<'c>, Cow<'static, str>>;

/// Whether the Node authorizer allows `user` to make `request`.
pub fn authorize<'c>(view: View<'c>, user: &User, request: &AccessRequest<'_>) -> NodeDecision<'c> {
    match user.as_node() {
        None => Err("".into()),
        Some("") => Err(format!("unknown node for user {:?}", user.name).into()),
        Some(node) => decide(view, node, request),
    }
}

fn decide<'c>(view: View<'c>, node: &str, request: &AccessRequest<'_>) -> NodeDecision<'c> {
    resources::decide(view, node, request).unwrap_or_else(|| {
        let allowed = fixed_rules(view).any(|rule| rule.allows(request));
        if allowed { Ok(NodeAccess::EveryNode) } else { Err("".into()) }
    })
}

/// The rules for resources that are not told apart by node. They are compiled in: editing `system:node` changes nothing.
fn fixed_rules(view: View<'_>) -> impl Iterator<Item = Cow<'static, PolicyRule>> {
    let surveyed = BootstrapPolicy::of(view.kube_version).role("", "system:node").map(|role| &role.body.rules);
    let later =
        LATER_RULES.iter().filter(move |(feature, ..)| view.has(*feature)).map(|(_, verbs, group, resource)| {
            let verbs = verbs.iter().copied().map(Text::const_new).collect();
            Cow::Owned(PolicyRule { verbs, ..PolicyRule::least_for(&AccessRequest::new("", group, resource)) })
        });
    surveyed.into_iter().flatten().map(Cow::Borrowed).chain(later)
}

/// What every node may do, whatever its name and pods, with a rule for each resource.
pub fn common_rules(view: View<'_>) -> Vec<PolicyRule> {
    let mut rules = Vec::new();
    for rule in fixed_rules(view) {
        for (group, resource) in itertools::iproduct!(&rule.api_groups, &rule.resources) {
            let allowed = |verb: &&Text| is_common(view, &AccessRequest::new(verb, group, resource));
            let verbs: Vec<_> = rule.verbs.iter().filter(allowed).cloned().collect();
            if !verbs.is_empty() {
                rules.push(PolicyRule { verbs, ..PolicyRule::least_for(&AccessRequest::new("", group, resource)) });
            }
        }
    }
    rules
}

/// Whether every node may make `request`.
pub fn is_common(view: View<'_>, request: &AccessRequest<'_>) -> bool {
    // No object and no node can have a slash for a name.
    matches!(decide(view, "/", request), Ok(NodeAccess::EveryNode))
}

/// The nodes that may make a request.
#[derive(Debug)]
pub enum AllowedNodes<'c> {
    All,
    Some(Vec<(Text, NodeAccess<'c>)>),
}

impl Default for AllowedNodes<'_> {
    fn default() -> Self {
        Self::Some(Vec::new())
    }
}

/// The nodes that the Node authorizer allows to make `request`.
pub fn who_can<'c>(view: View<'c>, request: &AccessRequest<'_>) -> AllowedNodes<'c> {
    if is_common(view, request) {
        return AllowedNodes::All;
    }
    let facts = &view.facts;
    let tables = [&facts.volume_attachments, &facts.resource_slices, &facts.pod_certificate_requests];
    let owners = tables.map(|table| table.get(None, request.namespace, request.name));
    let mut candidates: Vec<&str> = names(view);
    candidates.extend(owners.into_iter().flatten().map(|object| object.spec.node_name.as_str()));
    candidates.extend(request.selected_nodes.iter().map(Text::as_str).chain([request.name]));
    candidates.sort_unstable();
    candidates.dedup();
    let allowed = |node: &str| Some((node.into(), decide(view, node, request).ok()?));
    AllowedNodes::Some(candidates.into_iter().filter(|node| !node.is_empty()).filter_map(allowed).collect())
}
