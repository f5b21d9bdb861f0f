//! An API server as Gardener would run it for a Shoot.

use clearance_model::{
    Meta, Object, document::ConfigDocument, json::without_nulls, level::PodSecurityConfiguration, route, route::Route,
    version::KubeVersion,
};
use serde::Deserialize;
use serde_json::Value;

use super::{
    ApiServer, Flag, Release, ServerSource,
    api_server::{FlagsForm, Spelling},
    items, text,
};

/// One entry of a Shoot's `admissionPlugins`.
#[derive(Clone, Debug)]
pub struct ShootPlugin<'d> {
    pub name: &'d str,
    pub disabled: bool,
    /// Null if the entry has none.
    pub config: &'d Value,
    pub route: Route,
}

/// The route to a Shoot's `admissionPlugins`.
pub fn plugins_route() -> Route {
    route!["spec", "kubernetes", "kubeAPIServer", "admissionPlugins"]
}

/// The entries of a Shoot's `admissionPlugins`.
pub fn plugins(shoot: &ConfigDocument) -> impl Iterator<Item = ShootPlugin<'_>> {
    let entries = items(&shoot.value["spec"]["kubernetes"]["kubeAPIServer"]["admissionPlugins"]).iter().enumerate();
    entries.map(|(index, entry)| ShootPlugin {
        name: text(&entry["name"]),
        disabled: entry["disabled"] == true,
        config: &entry["config"],
        route: plugins_route().to(index),
    })
}

/// The release that a Shoot runs.
pub fn release(shoot: &ConfigDocument) -> Option<Release> {
    Release::parse(text(&shoot.value["spec"]["kubernetes"]["version"]))
}

/// A Shoot's configuration of Pod Security as it is written, and the route to it.
pub fn pod_security(shoot: &ConfigDocument) -> Option<(serde_json::Result<PodSecurityConfiguration>, Route)> {
    let plugin = plugins(shoot).find(|plugin| plugin.name == "PodSecurity" && !plugin.config.is_null())?;
    let read = PodSecurityConfiguration::deserialize(without_nulls(plugin.config.clone()));
    Some((read, plugin.route.to("config")))
}

/// The configuration that Gardener gives a Shoot's API server, which always exempts `kube-system`.
pub(super) fn effective_pod_security(shoot: &Object<ConfigDocument>) -> Option<Object<PodSecurityConfiguration>> {
    let mut configuration = pod_security(shoot)?.0.ok()?;
    configuration.exemptions.namespaces.push("kube-system".into());
    Some(Object { meta: Meta::default(), ..shoot.with(configuration) })
}

pub(super) fn api_server(shoot: &Object<ConfigDocument>) -> Object<ApiServer> {
    let release = release(shoot);
    let mut flags: Vec<_> = plugins(shoot)
        .map(|plugin| {
            let name = if plugin.disabled { "disable-admission-plugins" } else { "enable-admission-plugins" };
            Flag::new(name, plugin.name, plugin.route, Spelling::Embedded)
        })
        .collect();
    let implied = |name, value: &str| Flag::new(name, value, plugins_route(), Spelling::Implied);
    // Gardener appends the webhooks that the ConfigMap behind this field lists.
    let has_webhooks = shoot.value["spec"]["kubernetes"]["kubeAPIServer"]["structuredAuthorization"].is_object();
    flags.push(implied("authorization-mode", if has_webhooks { "Node,RBAC,Webhook" } else { "Node,RBAC" }));
    flags.push(implied("enable-admission-plugins", "NodeRestriction"));
    if release.is_some_and(|release| release.minor() < KubeVersion(25))
        && !plugins(shoot).any(|plugin| plugin.name == "PodSecurityPolicy")
    {
        flags.push(implied("enable-admission-plugins", "PodSecurityPolicy"));
    }
    let gates = shoot.value["spec"]["kubernetes"]["kubeAPIServer"]["featureGates"].as_object().into_iter().flatten();
    flags.extend(gates.map(|(gate, on)| implied("feature-gates", &format!("{gate}={on}"))));
    let (route, form) = (plugins_route(), FlagsForm::Embedded);
    shoot.with(ApiServer { installer: ServerSource::Gardener, release, flags, route, form })
}
