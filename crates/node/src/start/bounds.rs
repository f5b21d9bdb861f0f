//! What a runtime allows a container at most: its capabilities, and its ports.

use clearance_cluster::Runtime;
use clearance_model::{Text, capability::CapabilitySet, pod::Pod, security_context::SecurityContext};

use super::sysctls::port_sysctl;

/// The bounding set. `ALL` is applied first, then the single additions, then the single drops.
pub(super) fn capabilities(context: &SecurityContext, runtime: Runtime) -> CapabilitySet {
    let (add, drop) = (&context.capabilities.add, &context.capabilities.drop);
    let has_all = |names: &[Text]| names.iter().any(|name| name.eq_ignore_ascii_case("ALL"));
    let single = |names: &[Text]| names.iter().filter_map(|name| runtime.capability(name)).collect();
    let base = match () {
        () if context.is_privileged() => return CapabilitySet::ALL,
        () if has_all(drop) => CapabilitySet::NONE,
        () if has_all(add) => CapabilitySet::ALL,
        () => runtime.default_capabilities(),
    };
    (base | single(add)) - single(drop)
}

/// The lowest port that takes no capability.
pub(super) fn first_open_port(pod: &Pod, runtime: Runtime) -> i32 {
    let is_opened = runtime == Runtime::Containerd && !pod.spec.host_network;
    port_sysctl(pod)
        .and_then(|index| pod.spec.security_context.sysctls[index].value.parse().ok())
        .unwrap_or(if is_opened { 0 } else { 1024 })
}
