//! Reads `sysctls`. Allows those that cannot affect another pod.

use clearance_model::{
    cause::Cause,
    pod::{Pod, pod_context},
    version::KubeVersion,
};

use crate::pod_security::violation::{Offences, Violation};

/// Each safe sysctl, and the minor version that first allows it.
const SAFE: &[(&str, u32)] = &[
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_notsent_lowat", 37),
];

/// The sysctls that this release counts as safe.
pub fn safe_sysctls(version: KubeVersion) -> impl Iterator<Item = &'static str> {
    SAFE.iter().filter(move |(_, since)| version.0 >= *since).map(|(name, _)| *name)
}

/// Whether this release counts a sysctl as safe.
pub fn is_safe_sysctl(name: &str, version: KubeVersion) -> bool {
    safe_sysctls(version).any(|safe| safe == name)
}

pub(super) fn safe_only(pod: &Pod, version: KubeVersion) -> Option<Violation> {
    let others = || {
        pod.spec
            .security_context
            .sysctls
            .iter()
            .enumerate()
            .filter(|(_, sysctl)| !is_safe_sysctl(&sysctl.name, version))
    };
    let mut found = Offences::default();
    found.causes.extend(others().map(|(index, _)| Cause::needed(pod_context("sysctls").to(index))));
    found.violation("forbidden sysctls", |_| itertools::join(others().map(|(_, sysctl)| &sysctl.name), ", "))
}
