//! The kubelet's own admission of sysctls, and the values that the kernel takes.

use std::borrow::Cow;

use clearance_admission::pod_security::is_safe_sysctl;
use clearance_model::{pod::Pod, version::KubeVersion};

use super::problem::{Halt, StartFailure};

/// How the names begin that belong to a namespace, and so can be allowed.
const OF_NETWORK: [&str; 1] = ["net."];
const OF_IPC: [&str; 4] = ["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."];
const OF_OTHERS: [&str; 2] = ["user.", "kernel.domainname"];

/// What a kubelet makes of a sysctl that it does not simply set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SysctlPermission {
    /// It must be in `allowedUnsafeSysctls`.
    Needed,
    /// It is the whole node's, and no kubelet can allow it.
    Impossible,
    /// It belongs to a namespace that the pod shares with the node.
    OfHost,
}

/// A name may be written with slashes, in which case dots and slashes swap their meanings.
pub(super) fn dotted(name: &str) -> Cow<'_, str> {
    let swap = |letter| match letter {
        '/' => '.',
        '.' => '/',
        other => other,
    };
    if name.matches(['.', '/']).next() == Some("/") { name.chars().map(swap).collect() } else { name.into() }
}

/// Each such sysctl of `pod`, with its position.
pub fn sysctls(pod: &Pod, version: KubeVersion) -> impl Iterator<Item = (usize, &str, SysctlPermission)> {
    pod.spec.security_context.sysctls.iter().enumerate().filter_map(move |(index, sysctl)| {
        let name = dotted(&sysctl.name);
        let is_in = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let consent = match () {
            () if (pod.spec.host_network && is_in(&OF_NETWORK)) || (pod.spec.host_ipc && is_in(&OF_IPC)) => {
                SysctlPermission::OfHost
            }
            () if is_safe_sysctl(&name, version) => return None,
            () if is_in(&OF_NETWORK) || is_in(&OF_IPC) || is_in(&OF_OTHERS) => SysctlPermission::Needed,
            () => SysctlPermission::Impossible,
        };
        Some((index, sysctl.name.as_str(), consent))
    })
}

/// The settings that take whole numbers, with the least and the greatest that Linux accepts.
const NUMBERS: [(&str, i64, i64); 12] = [
    ("kernel.shm_rmid_forced", 0, 1),
    ("net.core.somaxconn", 0, INT),
    (PING_RANGE, 0, u32::MAX as i64 - 1),
    (PORT_RANGE, 1, 65535),
    (PORT_SYSCTL, 0, 65535),
    ("net.ipv4.tcp_syncookies", 0, 255),
    ("net.ipv4.tcp_fin_timeout", -INT, INT),
    ("net.ipv4.tcp_keepalive_intvl", -INT, INT),
    ("net.ipv4.tcp_keepalive_probes", 0, 255),
    ("net.ipv4.tcp_keepalive_time", -INT, INT),
    ("net.ipv4.tcp_rmem", 1, INT),
    ("net.ipv4.tcp_wmem", 1, INT),
];
pub(super) const PORT_SYSCTL: &str = "net.ipv4.ip_unprivileged_port_start";
const INT: i64 = i32::MAX as i64;
const PING_RANGE: &str = "net.ipv4.ping_group_range";
const PORT_RANGE: &str = "net.ipv4.ip_local_port_range";

/// The runtime writes each value. `mapped_ids` is the size of the pod's user namespace, if it has one.
pub(super) fn write(pod: &Pod, mapped_ids: Option<i64>) -> Result<(), Halt> {
    let all = &pod.spec.security_context.sysctls;
    let first = |name: &str| {
        all.iter().find(|one| dotted(&one.name) == name)?.value.split_whitespace().next()?.parse::<i64>().ok()
    };
    // Another tool may still fill a placeholder in.
    for (index, sysctl) in all.iter().enumerate().filter(|(_, one)| !one.value.contains('$')) {
        let name = dotted(&sysctl.name);
        let words = sysctl.value.split_whitespace();
        let numbers: Vec<_> = words
            .take(3)
            .map(|word| word.strip_prefix("0x").map_or(word.parse(), |hex| i64::from_str_radix(hex, 16)).ok())
            .collect();
        let bounds = NUMBERS.iter().find(|(known, ..)| *known == name).map(|(_, least, most)| *least..=*most);

        let is_refused = match (&*name, &numbers[..]) {
            _ if bounds
                .is_some_and(|bounds| numbers.iter().any(|one| !one.is_some_and(|one| bounds.contains(&one)))) =>
            {
                true
            }
            (PORT_RANGE, &[Some(low), Some(high)]) if high < low => true,
            // Ports that take a capability cannot be handed out, and the range starts at 32768 unless it is set.
            (PORT_RANGE, &[Some(low), ..]) => low < first(PORT_SYSCTL).unwrap_or(1024),
            (PORT_SYSCTL, &[Some(start)]) => start > first(PORT_RANGE).unwrap_or(32768),
            (PING_RANGE, ids) => ids.iter().flatten().any(|id| mapped_ids.is_some_and(|count| *id >= count)),
            ("net.ipv4.ip_local_reserved_ports", _) => sysctl
                .value
                .split([',', '-'])
                .map(str::trim)
                .any(|port| !port.is_empty() && port.parse::<u16>().is_err()),
            _ => false,
        };
        if is_refused {
            return StartFailure::SysctlValue { index, name: sysctl.name.clone(), value: sysctl.value.clone() }.stop();
        }
    }
    Ok(())
}

/// The position of the pod's own setting of the lowest port that takes no capability.
pub(super) fn port_sysctl(pod: &Pod) -> Option<usize> {
    pod.spec.security_context.sysctls.iter().position(|sysctl| dotted(&sysctl.name) == PORT_SYSCTL)
}
