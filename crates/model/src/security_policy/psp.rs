//! PodSecurityPolicies as they are written.

use serde::Deserialize;

use super::{
    AllowedDriver, HostPathPrefix, IdRange, Ids, PolicyKind, RuntimeClasses, SeccompProfiles, SecurityPolicy, Strategy,
    driver_names,
};
use crate::{Meta, Text, security_context::SeLinuxOptions};

/// A PodSecurityPolicy object that the API server would accept.
#[derive(Debug, Deserialize)]
pub struct WrittenPsp {
    #[serde(default)]
    metadata: Meta,
    spec: Spec,
}

/// `allowedProcMountTypes` is absent: the API server drops it, as its feature gate is off in every release with PSPs.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    run_as_user: Rule,
    run_as_group: Option<Rule>,
    fs_group: Rule,
    supplemental_groups: Rule,
    se_linux: SeLinux,
    allow_privilege_escalation: Option<bool>,
    default_allow_privilege_escalation: Option<bool>,
    runtime_class: Option<RuntimeClasses>,
    #[serde(flatten)]
    optional: Optional,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Optional {
    privileged: bool,
    read_only_root_filesystem: bool,
    host_network: bool,
    #[serde(rename = "hostPID")]
    host_pid: bool,
    #[serde(rename = "hostIPC")]
    host_ipc: bool,
    host_ports: Vec<IdRange>,
    default_add_capabilities: Vec<Text>,
    required_drop_capabilities: Vec<Text>,
    allowed_capabilities: Vec<Text>,
    allowed_unsafe_sysctls: Vec<Text>,
    forbidden_sysctls: Vec<Text>,
    volumes: Vec<Text>,
    allowed_host_paths: Vec<HostPathPrefix>,
    allowed_flex_volumes: Vec<AllowedDriver>,
    #[serde(rename = "allowedCSIDrivers")]
    allowed_csi_drivers: Vec<AllowedDriver>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Strategy")]
struct Rule(Ids);

impl TryFrom<Strategy> for Rule {
    type Error = String;

    fn try_from(strategy: Strategy) -> Result<Self, String> {
        match strategy.rule.as_str() {
            "RunAsAny" => Ok(Self(Ids::Any)),
            "MustRunAsNonRoot" => Ok(Self(Ids::NonRoot)),
            rule @ ("MustRunAs" | "MayRunAs") if strategy.ranges.is_empty() => {
                Err(format!("{rule} requires at least one range"))
            }
            "MustRunAs" => Ok(Self(Ids::Must(strategy.ranges))),
            "MayRunAs" => Ok(Self(Ids::May(strategy.ranges))),
            other => Err(format!("unsupported rule {other:?}")),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Strategy")]
struct SeLinux(Option<SeLinuxOptions>);

impl TryFrom<Strategy> for SeLinux {
    type Error = &'static str;

    fn try_from(strategy: Strategy) -> Result<Self, Self::Error> {
        match (strategy.rule.as_str(), strategy.se_linux_options) {
            ("RunAsAny", _) => Ok(Self(None)),
            ("MustRunAs", options @ Some(_)) => Ok(Self(options)),
            _ => Err("the rule must be RunAsAny, or MustRunAs with seLinuxOptions"),
        }
    }
}

impl From<WrittenPsp> for SecurityPolicy {
    fn from(WrittenPsp { metadata, spec }: WrittenPsp) -> Self {
        let annotation = |key: &str| metadata.annotations.get(key);
        let list = |names: &str| names.split(',').map(Text::from).collect();
        let name = |key: &str| annotation(key).filter(|name| !name.is_empty()).map(Text::from);
        let optional = spec.optional;
        Self {
            policy_kind: PolicyKind::Psp,
            privileged: optional.privileged,
            escalation: spec.allow_privilege_escalation.unwrap_or(true),
            default_escalation: spec.default_allow_privilege_escalation,
            read_only_root: optional.read_only_root_filesystem,
            host_network: optional.host_network,
            host_pid: optional.host_pid,
            host_ipc: optional.host_ipc,
            host_ports: optional.host_ports,
            run_as_user: spec.run_as_user.0,
            run_as_group: spec.run_as_group.map(|rule| rule.0).unwrap_or_default(),
            fs_group: spec.fs_group.0,
            supplemental_groups: spec.supplemental_groups.0,
            selinux: spec.se_linux.0,
            added_capabilities: optional.default_add_capabilities,
            dropped_capabilities: optional.required_drop_capabilities,
            allowed_capabilities: optional.allowed_capabilities,
            seccomp: SeccompProfiles {
                allowed: annotation("seccomp.security.alpha.kubernetes.io/allowedProfileNames")
                    .map(list)
                    .unwrap_or_default(),
                default: name("seccomp.security.alpha.kubernetes.io/defaultProfileName"),
            },
            allowed_app_armor: annotation("apparmor.security.beta.kubernetes.io/allowedProfileNames").map(list),
            default_app_armor: name("apparmor.security.beta.kubernetes.io/defaultProfileName"),
            unsafe_sysctls: optional.allowed_unsafe_sysctls,
            forbidden_sysctls: optional.forbidden_sysctls,
            runtime_classes: spec.runtime_class,
            volumes: optional.volumes,
            host_paths: optional.allowed_host_paths,
            flex_drivers: driver_names(optional.allowed_flex_volumes),
            csi_drivers: driver_names(optional.allowed_csi_drivers),
            ..Self::default()
        }
    }
}
