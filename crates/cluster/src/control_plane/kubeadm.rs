//! An API server as kubeadm would write it, from `v1alpha1` to `v1beta4`.

use std::ops::RangeInclusive;

use clearance_model::{
    Object, data::admission_plugins::NODE_CONFINEMENT, document::ConfigDocument, route, route::Route,
    version::KubeVersion,
};
use itertools::Itertools;
use serde_json::Value;

use super::{
    ApiServer, Flag, Release, ServerSource,
    api_server::{FlagsForm, Spelling},
    items, text,
};

/// The kinds that configure a whole cluster, which are also their keys in the `kubeadm-config` ConfigMap.
const CLUSTER_KINDS: [&str; 2] = ["ClusterConfiguration", "MasterConfiguration"];

/// The releases whose kubeadm always starts with `Node,RBAC`, and takes only `ABAC` and `Webhook` from the user.
const KEEPS_OWN_MODES: RangeInclusive<KubeVersion> = KubeVersion(11)..=KubeVersion(16);

pub(super) fn api_server(document: &Object<ConfigDocument>) -> Option<Object<ApiServer>> {
    if CLUSTER_KINDS.contains(&document.kind) {
        return Some(document.with(read(&document.value, &Route::default())));
    }
    let data = Some(&document.value["data"]).filter(|_| document.kind == "ConfigMap")?;
    let key = CLUSTER_KINDS.into_iter().find(|key| data[key].is_object())?;
    let mut server = read(&data[key], &route!["data", key]);
    server.form = FlagsForm::Embedded;
    server.flags.iter_mut().filter(|flag| !flag.is_implied()).for_each(|flag| flag.spelling = Spelling::Embedded);
    Some(document.with(server))
}

fn read(configuration: &Value, base: &Route) -> ApiServer {
    let version = text(&configuration["apiVersion"]);
    let (arguments, route) = if version.contains("/v1alpha") || configuration.get("apiServerExtraArgs").is_some() {
        (&configuration["apiServerExtraArgs"], base.clone().to("apiServerExtraArgs"))
    } else {
        (&configuration["apiServer"]["extraArgs"], base.clone().to("apiServer").to("extraArgs"))
    };
    let is_list = arguments.is_array() || (arguments.is_null() && version.ends_with("/v1beta4"));
    let flag = |name: &str, value: &Value, route| Flag::new(name, text(value), route, Spelling::Value);
    let mapped =
        arguments.as_object().into_iter().flatten().map(|(name, value)| flag(name, value, route.clone().to(&**name)));
    let listed = items(arguments).iter().enumerate();
    let listed =
        listed.map(|(index, pair)| flag(text(&pair["name"]), &pair["value"], route.clone().to(index).to("value")));
    let mut server = ApiServer {
        installer: ServerSource::Kubeadm,
        release: Release::parse(text(&configuration["kubernetesVersion"])),
        flags: mapped.chain(listed).collect(),
        form: if is_list { FlagsForm::Pairs } else { FlagsForm::Mapping },
        route,
    };
    let modes = items(&configuration["authorizationModes"]).iter().map(text).join(",");
    if !modes.is_empty() && server.flag("authorization-mode").is_none() {
        let route = base.clone().to("authorizationModes");
        server.flags.push(Flag::new("authorization-mode", &modes, route, Spelling::Embedded));
    }
    add_defaults(&mut server);
    if server.release.is_some_and(|release| KEEPS_OWN_MODES.contains(&release.minor())) {
        keep_own_modes(&mut server);
    }
    server
}

fn keep_own_modes(server: &mut ApiServer) {
    for flag in server.flags.iter_mut().filter(|flag| flag.name == "authorization-mode") {
        let added = ["ABAC", "Webhook"].into_iter().filter(|mode| flag.value.contains(mode));
        flag.value = ["Node", "RBAC"].into_iter().chain(added).join(",").into();
    }
}

/// An extra argument replaces kubeadm's own flag, and does not add to it.
fn add_defaults(server: &mut ApiServer) {
    let confines = server.release.is_none_or(|release| release >= NODE_CONFINEMENT);
    let defaults = [
        ("authorization-mode", "authorization-config", if confines { "Node,RBAC" } else { "RBAC" }),
        ("enable-admission-plugins", "admission-control", if confines { "NodeRestriction" } else { "" }),
    ];
    for (name, alternative, value) in defaults {
        if server.flag(name).or(server.flag(alternative)).is_none() {
            server.flags.push(Flag::new(name, value, server.route.clone(), Spelling::Implied));
        }
    }
}

/// The name under which a kubeadm configuration registers its node, and where it says so.
pub fn registered_name(document: &Object<ConfigDocument>) -> Option<(&str, Route)> {
    let value = Some(&document.value).filter(|_| document.api_version.starts_with("kubeadm.k8s.io/"))?;
    let spellings = [
        (&value["nodeRegistration"]["name"], route!["nodeRegistration", "name"]),
        (&value["nodeName"], route!["nodeName"]),
    ];
    spellings.into_iter().map(|(name, route)| (text(name), route)).find(|(name, _)| !name.is_empty())
}
