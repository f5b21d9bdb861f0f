//! IDs, the policies of a security context, and the settings that exclude each other.

use clearance_cluster::Cluster;
use clearance_model::{
    data::{
        pod_features::{HOST_NETWORK_IN_USER_NAMESPACE, UNMASKED_IN_USER_NAMESPACE},
        volume_features::LABEL_OPTION_FOR_ALL,
    },
    pod::{Pod, pod_context},
    route,
    route::Route,
};

use super::Problems;

fn id(id: Option<i64>, route: impl Fn() -> Route, problems: &mut Problems) {
    if let Some(id) = id.filter(|id| !(0..=i64::from(i32::MAX)).contains(id)) {
        problems.invalid(route(), id, "must be between 0 and 2147483647, inclusive");
    }
}

pub(super) fn validate(cluster: &Cluster, pod: &Pod, problems: &mut Problems) {
    let (spec, own) = (&pod.spec, &pod.spec.security_context);
    for (field, value) in [("runAsUser", own.run_as_user), ("runAsGroup", own.run_as_group), ("fsGroup", own.fs_group)]
    {
        id(value, || pod_context(field), problems);
    }
    for (index, group) in own.supplemental_groups.iter().enumerate() {
        id(Some(*group), || pod_context("supplementalGroups").to(index), problems);
    }
    let may_mount = own.se_linux_change_policy.is_some() && cluster.has(LABEL_OPTION_FOR_ALL);
    let policies: [(_, _, &[&str]); 3] = [
        ("fsGroupChangePolicy", &own.fs_group_change_policy, &["Always", "OnRootMismatch"]),
        ("supplementalGroupsPolicy", &own.supplemental_groups_policy, &["Merge", "Strict"]),
        (
            "seLinuxChangePolicy",
            &own.se_linux_change_policy,
            if may_mount { &["MountOption", "Recursive"] } else { &["Recursive"] },
        ),
    ];
    for (field, value, supported) in policies {
        problems.one_of(value.as_deref(), supported, || pod_context(field));
    }
    let on_network = spec.host_network && !cluster.has(HOST_NETWORK_IN_USER_NAMESPACE);
    for (field, shared) in [("hostNetwork", on_network), ("hostPID", spec.host_pid), ("hostIPC", spec.host_ipc)] {
        if shared && pod.has_user_namespace() {
            problems.add(route!["spec", field], "Forbidden: when `hostUsers` is false");
        }
    }
    for (slot, container) in pod.containers() {
        let context = &container.security_context;
        id(context.run_as_user, || slot.context("runAsUser"), problems);
        id(context.run_as_group, || slot.context("runAsGroup"), problems);
        if context.allow_privilege_escalation == Some(false) && context.always_escalates() {
            let other =
                if context.is_privileged() { "`privileged` to true" } else { "`capabilities.Add` CAP_SYS_ADMIN" };
            let reason = format!("Invalid value: cannot set `allowPrivilegeEscalation` to false and {other}");
            problems.add(slot.context("allowPrivilegeEscalation"), reason);
        }
        let mount = context.proc_mount.as_deref();
        problems.one_of(mount, &["Default", "Unmasked"], || slot.context("procMount"));
        if mount == Some("Unmasked") && !pod.has_user_namespace() && cluster.has(UNMASKED_IN_USER_NAMESPACE) {
            problems.invalid(slot.context("procMount"), "Unmasked", "`hostUsers` must be false to use `Unmasked`");
        }
    }
}
