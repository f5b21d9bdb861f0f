//! An API server as Gardener would run it for a Shoot.

use serde_json::Value;

use super::{
    ApiServer, Flag, Installer, Release,
    api_server::{Form, Spelling},
    items, text,
};
use crate::{
    model::{Object, document::Document},
    route,
    route::Route,
    version::KubeVersion,
};

/// One entry of a Shoot's `admissionPlugins`.
#[derive(Clone, Debug)]
pub struct Plugin<'d> {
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
pub fn plugins(shoot: &Document) -> impl Iterator<Item = Plugin<'_>> {
    let entries = items(&shoot.value["spec"]["kubernetes"]["kubeAPIServer"]["admissionPlugins"]).iter().enumerate();
    entries.map(|(index, entry)| Plugin {
        name: text(&entry["name"]),
        disabled: entry["disabled"] == true,
        config: &entry["config"],
        route: plugins_route().to(index),
    })
}

/// The release that a Shoot runs.
pub fn release(shoot: &Document) -> Option<Release> {
    Release::parse(text(&shoot.value["spec"]["kubernetes"]["version"]))
}

pub(super) fn api_server(shoot: &Object<Document>) -> Object<ApiServer> {
    let release = release(shoot);
    let mut flags: Vec<_> = plugins(shoot)
        .map(|plugin| {
            let name = if plugin.disabled { "disable-admission-plugins" } else { "enable-admission-plugins" };
            Flag::new(name, plugin.name, plugin.route, Spelling::Embedded)
        })
        .collect();
    let implied = |name, value: &str| Flag::new(name, value, plugins_route(), Spelling::Implied);
    flags.push(implied("authorization-mode", "Node,RBAC"));
    flags.push(implied("enable-admission-plugins", "NodeRestriction"));
    if release.is_some_and(|release| release.minor() < KubeVersion(25))
        && !plugins(shoot).any(|plugin| plugin.name == "PodSecurityPolicy")
    {
        flags.push(implied("enable-admission-plugins", "PodSecurityPolicy"));
    }
    let gates = shoot.value["spec"]["kubernetes"]["kubeAPIServer"]["featureGates"].as_object().into_iter().flatten();
    flags.extend(gates.map(|(gate, on)| implied("feature-gates", &format!("{gate}={on}"))));
    let (route, form) = (plugins_route(), Form::Embedded);
    shoot.with(ApiServer { installer: Installer::Gardener, release, flags, route, form })
}
