//! Reads what reaches the node: host namespaces, host ports, the `host` of probes and hooks, and Windows host
//! processes. Allows none of them.

use clearance_model::{cause::Cause, pod::Pod, route, version::KubeVersion, wording::plural};

use super::settings;
use crate::pod_security::violation::{ContextOwner, Offences, Violation, named};

pub(super) fn namespaces(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let all = [("hostNetwork", pod.spec.host_network), ("hostPID", pod.spec.host_pid), ("hostIPC", pod.spec.host_ipc)];
    let shared = || all.iter().filter(|(_, set)| *set).map(|(field, _)| *field);
    let mut found = Offences::default();
    found.causes.extend(shared().map(|field| Cause::needed(route!["spec", field])));
    found.violation("host namespaces", |_| shared().map(|field| format!("{field}=true")).collect::<Vec<_>>().join(", "))
}

pub(super) fn ports(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let mut found = Offences::default();
    for (slot, container) in pod.containers() {
        for (port, route) in pod.host_ports(slot, container) {
            found.add_value(ContextOwner::Container(slot, &container.name), port, Cause::needed(route));
        }
    }
    found.violation("hostPort", |found| {
        let noun = plural(found.values.len(), "hostPort", "hostPorts");
        format!("{} {noun} {}", found.who_uses(), itertools::join(&found.values, ", "))
    })
}

pub(super) fn probes(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let mut found = Offences::default();
    for (slot, container) in pod.containers() {
        let probes = [
            (&["livenessProbe"][..], &container.liveness_probe),
            (&["readinessProbe"], &container.readiness_probe),
            (&["startupProbe"], &container.startup_probe),
        ];
        let hooks = container.lifecycle.iter().flat_map(|hooks| {
            [(&["lifecycle", "postStart"][..], &hooks.post_start), (&["lifecycle", "preStop"], &hooks.pre_stop)]
        });
        for (keys, handler) in probes.into_iter().chain(hooks) {
            for (action, target) in [("httpGet", &handler.http_get), ("tcpSocket", &handler.tcp_socket)] {
                if !target.host.is_empty() {
                    let route = keys.iter().fold(slot.route(), |route, key| route.to(*key)).to(action).to("host");
                    found.add_value(ContextOwner::Container(slot, &container.name), &target.host, Cause::needed(route));
                }
            }
        }
    }
    // This check alone lists containers by name.
    found.containers.sort_unstable();
    found.violation("probe or lifecycle host", |found| {
        format!("{} {}", found.who_uses(), named(&found.values, "probe or lifecycle host", "probe or lifecycle hosts"))
    })
}

pub(super) fn windows_process(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let mut found = Offences::default();
    for (holder, options) in settings(pod, |own| own.windows_options.as_ref(), |own| own.windows_options.as_ref()) {
        if options.host_process == Some(true) {
            found.add(holder, Cause::needed(holder.context("windowsOptions").to("hostProcess")));
        }
    }
    found.violation("hostProcess", |found| {
        format!("{} must not set securityContext.windowsOptions.hostProcess=true", found.who())
    })
}
