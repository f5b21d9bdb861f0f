//! Rules on API servers, kubelet credentials and Gardener Shoots.

pub mod always_allow;
mod configuration_unknown;
pub mod kubelet_certificate_expiry;
pub mod kubelet_certificate_identity;
mod kubelet_label;
pub mod kubelet_node_name;
pub mod node_authorizer_missing;
mod node_authorizer_order;
pub mod node_binding;
pub mod node_restriction_off;
mod plugin_unavailable;
mod pod_security_api_version;
mod pod_security_config;
mod pod_security_exempt_user;
mod pod_security_kube_system;
mod psp_leftover;
pub mod psp_plugin;
mod resource_quota_order;
mod shoot_privileged_containers;
mod shoot_required_plugin;

use clearance_cluster::{
    Cluster,
    control_plane::{ApiServer, Authorizer},
};
use clearance_model::{
    Object,
    document::ConfigDocument,
    edit::{Edit, Fix},
    release::Release,
    route::Route,
};
use itertools::Itertools;

use crate::{
    finding::{Finding, Rule},
    survey::Survey,
};

pub(crate) static RULES: &[&Rule] = &[
    &always_allow::RULE,
    &node_authorizer_missing::RULE,
    &node_authorizer_order::RULE,
    &node_restriction_off::RULE,
    &node_binding::RULE,
    &plugin_unavailable::RULE,
    &resource_quota_order::RULE,
    &configuration_unknown::RULE,
    &kubelet_certificate_identity::RULE,
    &kubelet_certificate_expiry::RULE,
    &kubelet_node_name::RULE,
    &kubelet_label::RULE,
    &psp_plugin::RULE,
    &psp_leftover::RULE,
    &pod_security_api_version::RULE,
    &pod_security_kube_system::RULE,
    &pod_security_exempt_user::RULE,
    &shoot_privileged_containers::RULE,
    &shoot_required_plugin::RULE,
];

/// The release that a description is judged against: the one that the caller names, or else its own.
fn target(cluster: &Cluster, own: Option<Release>) -> Release {
    let settings = &cluster.settings;
    match (settings.kube_release.or(settings.kube_version.map(Release::from)), own) {
        (Some(named), Some(own)) if named == own.minor().into() => own,
        (named, own) => named.or(own).unwrap_or(cluster.kube_version.into()),
    }
}

/// Each API server, with the release that it is judged against.
fn servers<'c>(survey: &Survey<'c>) -> impl Iterator<Item = (&'c Object<ApiServer>, Release)> {
    let cluster = survey.cluster;
    cluster.control_plane.servers.iter().map(|server| (server, target(cluster, server.release)))
}

fn documents<'c>(survey: &Survey<'c>, kind: &str) -> impl Iterator<Item = &'c Object<ConfigDocument>> {
    survey.cluster.documents.iter().filter(move |document| document.kind == kind)
}

/// The fix that is this one edit, if it can be made.
fn fix(edit: Option<Edit>, risk: Option<&'static str>) -> Option<Fix> {
    edit.map(|edit| Fix { edits: vec![edit], risk })
}

/// A list of authorizers, from a flag or from an `AuthorizationConfiguration`.
struct AuthorizerList<'c> {
    object: Object<()>,
    server: Option<&'c Object<ApiServer>>,
    target: Release,
    authorizers: Vec<(Authorizer, Route)>,
}

impl<'c> AuthorizerList<'c> {
    /// Every chain that holds no variable.
    fn all(survey: &Survey<'c>) -> impl Iterator<Item = Self> {
        let from_flags = servers(survey).filter_map(|(server, target)| {
            let route = server.route_of("authorization-mode");
            let authorizers = server.modes()?.into_iter().map(|mode| (mode, route.clone())).collect();
            let is_known = !server.list("authorization-mode").any(|(_, flag)| flag.is_variable());
            is_known.then(|| Self { object: server.with(()), server: Some(server), target, authorizers })
        });
        let target = target(survey.cluster, None);
        from_flags.chain(documents(survey, "AuthorizationConfiguration").map(move |file| Self {
            object: file.with(()),
            server: None,
            target,
            authorizers: Authorizer::listed_in(file),
        }))
    }

    fn position(&self, wanted: &Authorizer) -> Option<usize> {
        self.authorizers.iter().position(|(authorizer, _)| authorizer == wanted)
    }

    fn finding(&self, rule: &'static Rule, position: usize, message: &str) -> Finding {
        let route = self.authorizers.get(position).map(|(_, route)| route.clone());
        Finding::new(rule, &self.object, route.unwrap_or_default(), message)
    }

    /// The edit that puts `Node` first, adds `RBAC` where it is missing, and drops `AlwaysAllow`.
    fn confined(&self) -> Option<Edit> {
        let rest =
            self.authorizers.iter().map(|(authorizer, _)| authorizer.name()).filter(|name| *name != "AlwaysAllow");
        let server = self.server?;
        server.set_flag(
            server.origin,
            "authorization-mode",
            &["Node"].into_iter().chain(rest).chain(["RBAC"]).unique().join(","),
        )
    }
}
