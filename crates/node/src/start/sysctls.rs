//! The kubelet's own admission of sysctls.

use std::borrow::Cow;

use clearance_admission::pod_security::is_safe_sysctl;
use clearance_model::{pod::Pod, version::KubeVersion};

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
