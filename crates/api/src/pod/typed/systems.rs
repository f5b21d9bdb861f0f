//! The settings that belong to one operating system.

use clearance_cluster::Cluster;
use clearance_model::{
    data::pod_features::HOST_PROCESS,
    pod::{Pod, pod_context},
    route,
    route::Route,
    security_context::WindowsOptions,
};
use serde::Serialize;

use super::Problems;

/// The fields of a security context that a Windows pod may set.
const OF_WINDOWS: [&str; 2] = ["runAsNonRoot", "windowsOptions"];

pub(super) fn validate(cluster: &Cluster, pod: &Pod, problems: &mut Problems) {
    host_processes(cluster, pod, problems);
    let Some(os) = &pod.spec.os else { return };
    problems.one_of(Some(&os.name), &["linux", "windows"], || route!["spec", "os", "name"]);
    let is_windows = pod.is_windows();
    let mut foreign = foreign_fields(&pod.spec.security_context, is_windows, pod_context);
    for (slot, container) in pod.containers() {
        foreign.extend(foreign_fields(&container.security_context, is_windows, |field| slot.context(field)));
    }
    let spec = &pod.spec;
    let of_linux = [("hostPID", spec.host_pid), ("hostIPC", spec.host_ipc), ("hostUsers", spec.host_users.is_some())];
    foreign.extend(
        of_linux.into_iter().filter(|(_, is_set)| *is_set && is_windows).map(|(field, _)| route!["spec", field]),
    );
    for route in foreign {
        problems.add(route, format!("Forbidden: cannot be set for a {} pod", os.name));
    }
}

/// The fields that `context` sets and that belong to the other system.
fn foreign_fields(context: &impl Serialize, is_windows: bool, route: impl Fn(&str) -> Route) -> Vec<Route> {
    let written = serde_json::to_value(context).unwrap_or_default();
    let is_foreign = |field: &&str| if is_windows { !OF_WINDOWS.contains(field) } else { *field == "windowsOptions" };
    written
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.keys())
        .map(String::as_str)
        .filter(is_foreign)
        .map(route)
        .collect()
}

/// A pod's containers are all host processes, on the node's network, or none is.
fn host_processes(cluster: &Cluster, pod: &Pod, problems: &mut Problems) {
    let setting = |options: &Option<Box<WindowsOptions>>| options.as_ref()?.host_process;
    let of_pod = setting(&pod.spec.security_context.windows_options);
    let settings = || pod.containers().map(|(slot, one)| (slot, setting(&one.security_context.windows_options)));
    let any = settings().any(|(_, own)| own.or(of_pod) == Some(true));
    for (slot, own) in settings() {
        let route = || slot.context("windowsOptions").to("hostProcess");
        match (own, of_pod) {
            (Some(own), Some(of_pod)) if own != of_pod => {
                problems.invalid(route(), own, "must be the same as the pod's")
            }
            _ if any && own.or(of_pod) != Some(true) => {
                problems.invalid(route(), false, "if one container is a host process, all must be");
            }
            _ if any && !cluster.has(HOST_PROCESS) => {
                problems.add(
                    route(),
                    "Forbidden: not allowed when feature gate 'WindowsHostProcessContainers' is not enabled",
                );
            }
            _ => {}
        }
    }
    if any && !pod.spec.host_network {
        let why = "hostNetwork must be true if pod contains any hostProcess containers";
        problems.invalid(route!["spec", "hostNetwork"], false, why);
    }
}
