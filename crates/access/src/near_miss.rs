//! The reason for a no: what comes closest to allowing the request.

use clearance_cluster::View;
use clearance_model::{
    access_request::AccessRequest,
    node::{NODE_USER_PREFIX, NODES_GROUP},
    rbac::Principal,
    route,
    user::User,
    wording::ticked,
};
use itertools::Itertools;

use super::Link;
use crate::{
    node_authorizer,
    node_authorizer::ReferencedKind,
    rbac,
    rbac::{Bound, Grant, Permissions},
};

/// How many misses of one sort are worth reading.
const FEW: usize = 3;

/// What nearly allows `user` to make `request`, the nearest first.
pub fn near_misses(view: View<'_>, user: &User, request: &AccessRequest<'_>) -> Vec<Link> {
    let held = Permissions::of(view, user, request.namespace);
    let mut misses = node_misses(view, user, request);
    misses.extend(held.dangling.iter().take(FEW).map(|Bound { binding, .. }| {
        let text = format!("{} names {}, which is not among the facts", binding.full_name(), binding.role_ref);
        Link::at(binding.place(route!["roleRef", "name"]), text)
    }));
    let elsewhere = rbac::bindings(view).flat_map(|binding| rbac::grants_of(view, binding, request));
    misses.extend(elsewhere.filter_map(|grant| misplaced(user, request, &grant)).take(FEW));
    let own_rules = held.all().filter(|grant| !grant.bound.binding.origin.is_built_in());
    misses.extend(own_rules.filter_map(|grant| one_field_off(request, &grant)).unique().take(FEW));
    if misses.is_empty() {
        misses.extend(unbound_roles(view, user, request));
    }
    misses.extend(absence(view, user));
    misses
}

fn names(user: &User, principal: Principal<'_>) -> bool {
    user.principals().any(|own| own == principal)
}

/// A binding whose role would do, and which holds somewhere else or names a namesake of the user.
fn misplaced(user: &User, request: &AccessRequest<'_>, grant: &Grant<'_>) -> Option<Link> {
    let (principal, asker) = (grant.bound.principal, Principal::user(&user.name));
    let applies = grant.namespace().is_empty() || grant.namespace() == request.namespace;
    let problem = match (names(user, principal), applies) {
        (true, false) if request.namespace.is_empty() => {
            "only a ClusterRoleBinding allows a cluster-wide request".into()
        }
        (true, false) => format!("only in namespace {}", grant.namespace()),
        (false, true) if principal.parts().2.eq_ignore_ascii_case(asker.parts().2) => format!("not to {asker}"),
        _ => return None,
    };
    Some(Link::at(grant.bound.place(), format!("{grant}, but {problem}")))
}

/// A rule that is held, and that has all but one of the request's attributes.
fn one_field_off(request: &AccessRequest<'_>, grant: &Grant<'_>) -> Option<Link> {
    let rule = grant.rule();
    let has_target = request.url.map_or_else(|| rule.has_resource(request), |url| rule.has_url(url));
    let is_relative = || rule.resources.iter().any(|held| held.split('/').next() == Some(request.resource));
    let (has_group, has_name) = (request.url.is_some() || rule.has_group(request.group), rule.has_name(request.name));
    let problem = match (rule.has_verb(request.verb), has_group, has_target, has_name) {
        (false, true, true, true) => format!("allows only {} on it", ticked(&rule.verbs)),
        (true, false, true, true) if !rule.resources.iter().any(|held| held == "*") => {
            format!("has it in the API groups {:?}, not in {:?}", rule.api_groups, request.group)
        }
        (true, true, false, true) if is_relative() => {
            format!("has {}, which does not cover `{}`", ticked(&rule.resources), request.full_resource())
        }
        (true, true, true, false) => format!("allows it only for the names {}", ticked(&rule.resource_names)),
        _ => return None,
    };
    Some(Link::at(grant.rule_place(), format!("{} {problem}", grant.source.full_name())))
}

/// The input's roles that would do if they were bound.
fn unbound_roles(view: View<'_>, user: &User, request: &AccessRequest<'_>) -> Vec<Link> {
    let roles = view.facts.roles.in_namespace(view.source, request.namespace);
    let shipped = |name: &str| name.starts_with("system:") || name == "cluster-admin";
    let roles = roles.chain(view.facts.cluster_roles.iter(view.source)).filter(|role| !shipped(role.name()));
    let miss = roles.filter_map(|role| {
        let position = role.rules.iter().position(|rule| rule.allows(request))?;
        let asker = Principal::user(&user.name);
        let text = format!("{} allows it, but no binding that applies gives it to {asker}", role.full_name());
        Some(Link::at(role.place(route!["rules", position]), text))
    });
    miss.take(FEW).collect()
}

/// Says so if the facts do not know the user at all.
fn absence(view: View<'_>, user: &User) -> Option<Link> {
    let asker = Principal::user(&user.name);
    if let Some(node) = user.as_node() {
        let known = node_authorizer::names(view).contains(&node);
        return (!known).then(|| Link::plain(format!("no Node `{node}` is among the facts, and no pod runs on one")));
    }
    if let Some((namespace, name)) = user.as_service_account()
        && name != "default"
        && view.service_account(namespace, name).is_none()
    {
        return Some(Link::plain(format!("{asker} is not among the facts")));
    }
    let is_named = |bound: Bound<'_>| {
        bound.principal == asker || (!bound.binding.origin.is_built_in() && names(user, bound.principal))
    };
    let named = rbac::bindings(view).flat_map(Bound::all_of).any(is_named);
    (!named).then(|| Link::plain(format!("no binding names {asker}")))
}

fn node_misses(view: View<'_>, user: &User, request: &AccessRequest<'_>) -> Vec<Link> {
    let Some(node) = user.as_node() else {
        let half = user.name.starts_with(NODE_USER_PREFIX) || user.in_group(NODES_GROUP);
        let text =
            format!("a node needs both a name that starts with `{NODE_USER_PREFIX}` and the group `{NODES_GROUP}`");
        return half.then(|| Link::plain(text)).into_iter().collect();
    };
    let kind = match (request.group, request.resource) {
        ("", "secrets") => ReferencedKind::Secret,
        ("", "configmaps") => ReferencedKind::ConfigMap,
        ("", "serviceaccounts") => ReferencedKind::ServiceAccount,
        ("", "persistentvolumeclaims") => ReferencedKind::PersistentVolumeClaim,
        _ => return Vec::new(),
    };
    let others = view.workloads.iter().filter(|other| other.namespace() == request.namespace);
    let users = others.filter(|other| !other.is_pod() || other.node_name != node).filter_map(|workload| {
        let field = node_authorizer::field_naming(view, workload, kind, request.name)?;
        let whereabouts = match workload.node_name.as_str() {
            other if workload.is_pod() && !other.is_empty() => format!("it runs on node {other}"),
            _ => format!("the facts hold no pod of it on node {node}"),
        };
        Some(Link::at(
            workload.pod_place(&field.route()),
            format!("{} uses it, but {whereabouts}", workload.full_name()),
        ))
    });
    users.take(FEW).collect()
}
