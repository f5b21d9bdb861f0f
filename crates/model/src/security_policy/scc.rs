//! SecurityContextConstraints as they are written.

use serde::Deserialize;

use super::{
    AllowedDriver, IdRange, Ids, PolicyKind, SeccompProfiles, SecurityPolicy, Strategy, driver_names, volume_types,
};
use crate::{Text, volume::policy_name};

/// The fields of a SecurityContextConstraints object.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WrittenScc {
    priority: i32,
    users: Vec<Text>,
    groups: Vec<Text>,
    allow_privileged_container: bool,
    allow_privilege_escalation: Option<bool>,
    default_allow_privilege_escalation: Option<bool>,
    read_only_root_filesystem: bool,
    allow_host_network: bool,
    #[serde(rename = "allowHostPID")]
    allow_host_pid: bool,
    #[serde(rename = "allowHostIPC")]
    allow_host_ipc: bool,
    allow_host_ports: bool,
    allow_host_dir_volume_plugin: bool,
    user_namespace_level: Text,
    run_as_user: Strategy,
    fs_group: Strategy,
    supplemental_groups: Strategy,
    se_linux_context: Strategy,
    default_add_capabilities: Vec<Text>,
    required_drop_capabilities: Vec<Text>,
    allowed_capabilities: Vec<Text>,
    seccomp_profiles: Vec<Text>,
    allowed_unsafe_sysctls: Vec<Text>,
    forbidden_sysctls: Vec<Text>,
    volumes: Option<Vec<Text>>,
    allowed_flex_volumes: Vec<AllowedDriver>,
}

impl From<WrittenScc> for SecurityPolicy {
    fn from(scc: WrittenScc) -> Self {
        let mut defects = Vec::new();
        let mut checked =
            |strategy: Result<Ids, String>| strategy.map_err(|defect| defects.push(defect)).unwrap_or_default();
        let run_as_user = checked(user(&scc.run_as_user));
        let fs_group = checked(groups(scc.fs_group, "FSGroup"));
        let supplemental_groups = checked(groups(scc.supplemental_groups, "SupplementalGroups"));
        let selinux = scc.se_linux_context;
        if !matches!(selinux.rule.as_str(), "MustRunAs" | "RunAsAny") {
            defects.push(format!("Unrecognized SELinuxContext strategy type {}", selinux.rule));
        }
        let default_profile = scc.seccomp_profiles.iter().find(|profile| *profile != "*").cloned();
        Self {
            policy_kind: PolicyKind::Scc,
            priority: scc.priority,
            users: scc.users,
            groups: scc.groups,
            defect: defects.into_iter().next(),
            privileged: scc.allow_privileged_container,
            escalation: scc.allow_privilege_escalation.unwrap_or(true),
            default_escalation: scc.default_allow_privilege_escalation,
            read_only_root: scc.read_only_root_filesystem,
            host_network: scc.allow_host_network,
            host_pid: scc.allow_host_pid,
            host_ipc: scc.allow_host_ipc,
            host_ports: scc.allow_host_ports.then_some(IdRange::ALL_PORTS).into_iter().collect(),
            requires_user_namespace: scc.user_namespace_level == "RequirePodLevel",
            run_as_user,
            fs_group,
            supplemental_groups,
            selinux: (selinux.rule == "MustRunAs").then(|| selinux.se_linux_options.unwrap_or_default()),
            added_capabilities: scc.default_add_capabilities,
            dropped_capabilities: scc.required_drop_capabilities,
            allowed_capabilities: scc.allowed_capabilities,
            seccomp: SeccompProfiles { allowed: scc.seccomp_profiles, default: default_profile },
            unsafe_sysctls: scc.allowed_unsafe_sysctls,
            forbidden_sysctls: scc.forbidden_sysctls,
            volumes: volumes(scc.volumes, scc.allow_host_dir_volume_plugin),
            flex_drivers: driver_names(scc.allowed_flex_volumes),
            ..Self::default()
        }
    }
}

fn user(strategy: &Strategy) -> Result<Ids, String> {
    match (strategy.rule.as_str(), strategy.uid_range_min, strategy.uid_range_max) {
        ("RunAsAny", ..) => Ok(Ids::Any),
        ("MustRunAsNonRoot", ..) => Ok(Ids::NonRoot),
        ("MustRunAs", ..) => strategy.uid.map(Ids::Exactly).ok_or_else(|| "MustRunAs requires a UID".into()),
        ("MustRunAsRange", None, None) => Ok(Ids::Allocated),
        ("MustRunAsRange", Some(min), Some(max)) => Ok(Ids::Must(vec![IdRange { min, max }])),
        ("MustRunAsRange", None, _) => Err("MustRunAsRange requires a UIDRangeMin".into()),
        ("MustRunAsRange", ..) => Err("MustRunAsRange requires a UIDRangeMax".into()),
        (other, ..) => Err(format!("Unrecognized RunAsUser strategy type {other}")),
    }
}

fn groups(strategy: Strategy, name: &str) -> Result<Ids, String> {
    match strategy.rule.as_str() {
        "" | "RunAsAny" => Ok(Ids::Any),
        "MustRunAs" if strategy.ranges.is_empty() => Ok(Ids::Allocated),
        "MustRunAs" => Ok(Ids::Must(strategy.ranges)),
        other => Err(format!("Unrecognized {name} strategy type {other}")),
    }
}

/// The volume types, on which `allowHostDirVolumePlugin` has the last word both ways.
fn volumes(listed: Option<Vec<Text>>, host_paths: bool) -> Vec<Text> {
    let mut types = listed.unwrap_or_else(|| vec!["*".into()]);
    if !host_paths && types.iter().any(|name| name == "*") {
        types = volume_types().map(policy_name).map(Text::from).collect();
    }
    types.retain(|name| name != "hostPath");
    types.extend(host_paths.then(|| "hostPath".into()));
    types.sort();
    types
}
