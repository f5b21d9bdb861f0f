//! SecurityContextConstraints and PodSecurityPolicies, in the one form that both reduce to.

mod psp;
mod scc;

use std::fmt;

pub use psp::WrittenPsp;
pub use scc::WrittenScc;
use serde::Deserialize;

use super::{
    access_request::AccessRequest,
    rbac::Principal,
    security_context::SeLinuxOptions,
    volume::{PLUGIN_TYPES, policy_name},
};
use crate::Text;

/// The two kinds of policy that mutate pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PolicyKind {
    #[default]
    Scc,
    Psp,
}

impl PolicyKind {
    /// The API groups in which `use` counts. The first is the current one.
    pub fn groups(self) -> &'static [&'static str] {
        match self {
            Self::Scc => &["security.openshift.io"],
            Self::Psp => &["policy", "extensions"],
        }
    }

    /// What a policy of this kind calls the volume type with this key.
    pub fn volume_name(self, key: &str) -> &str {
        if self == Self::Scc || key == "cephfs" { policy_name(key) } else { key }
    }

    /// The request to use a policy of this kind, which names none yet.
    pub fn use_request(self) -> AccessRequest<'static> {
        let resource = if self == Self::Scc { "securitycontextconstraints" } else { "podsecuritypolicies" };
        AccessRequest::new("use", self.groups()[0], resource)
    }
}

impl fmt::Display for PolicyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Scc { "SCC" } else { "PodSecurityPolicy" })
    }
}

/// What a policy allows and fills in, after the API server's defaulting. The default allows next to nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SecurityPolicy {
    pub policy_kind: PolicyKind,
    pub priority: i32,
    /// Who may use an SCC without a binding.
    pub users: Vec<Text>,
    pub groups: Vec<Text>,
    /// Why OpenShift cannot apply this SCC. One such SCC stops all pods.
    pub defect: Option<String>,

    pub privileged: bool,
    pub escalation: bool,
    pub default_escalation: Option<bool>,
    pub read_only_root: bool,
    pub host_network: bool,
    pub host_pid: bool,
    pub host_ipc: bool,
    pub host_ports: Vec<IdRange>,
    pub requires_user_namespace: bool,

    pub run_as_user: Ids,
    pub run_as_group: Ids,
    pub fs_group: Ids,
    pub supplemental_groups: Ids,
    /// The one label that is allowed, or `None` for any. An SCC's empty level is the namespace's.
    pub selinux: Option<SeLinuxOptions>,

    pub added_capabilities: Vec<Text>,
    pub dropped_capabilities: Vec<Text>,
    pub allowed_capabilities: Vec<Text>,
    pub seccomp: SeccompProfiles,
    /// `None` allows any.
    pub allowed_app_armor: Option<Vec<Text>>,
    pub default_app_armor: Option<Text>,
    pub unsafe_sysctls: Vec<Text>,
    pub forbidden_sysctls: Vec<Text>,
    pub runtime_classes: Option<RuntimeClasses>,

    /// Volume types as a policy spells them, or `*`.
    pub volumes: Vec<Text>,
    /// Each of these three allows everything when it is empty.
    pub host_paths: Vec<HostPathPrefix>,
    pub flex_drivers: Vec<Text>,
    pub csi_drivers: Vec<Text>,
}

/// One of the two lists in which an SCC names who may use it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubjectList {
    Users,
    Groups,
}

impl SubjectList {
    /// Its key in the SCC.
    pub fn key(self) -> &'static str {
        if self == Self::Users { "users" } else { "groups" }
    }

    /// Whom an entry of this list names.
    pub fn principal(self, name: &str) -> Principal<'_> {
        if self == Self::Users { Principal::user(name) } else { Principal::Group(name) }
    }
}

/// Which user or group IDs a policy allows.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Ids {
    #[default]
    Any,
    NonRoot,
    /// An SCC's `MustRunAs` for a user, which OpenShift ranks apart from a range.
    Exactly(i64),
    /// One of these, and the first by default.
    Must(Vec<IdRange>),
    /// One of these, if any is set.
    May(Vec<IdRange>),
    /// As `Must`, with the ranges that the namespace was given.
    Allocated,
}

/// IDs or ports from `min` to `max`, both included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct IdRange {
    pub min: i64,
    pub max: i64,
}

impl IdRange {
    /// Every port.
    pub const ALL_PORTS: Self = Self { min: 0, max: 65535 };

    /// Whether one of `ranges` holds `id`.
    pub fn any_holds(ranges: &[Self], id: i64) -> bool {
        ranges.iter().any(|range| (range.min..=range.max).contains(&id))
    }
}

impl fmt::Display for IdRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}, {}]", self.min, self.max)
    }
}

/// Seccomp profiles, as annotations spell them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeccompProfiles {
    pub allowed: Vec<Text>,
    pub default: Option<Text>,
}

/// An entry of a PodSecurityPolicy's `allowedHostPaths`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HostPathPrefix {
    pub path_prefix: Text,
    pub read_only: bool,
}

/// A PodSecurityPolicy's `runtimeClass`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RuntimeClasses {
    pub allowed_runtime_class_names: Vec<Text>,
    pub default_runtime_class_name: Option<Text>,
}

/// A strategy as either kind writes it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Strategy {
    #[serde(alias = "type")]
    rule: Text,
    ranges: Vec<IdRange>,
    uid: Option<i64>,
    uid_range_min: Option<i64>,
    uid_range_max: Option<i64>,
    se_linux_options: Option<SeLinuxOptions>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct AllowedDriver {
    #[serde(alias = "name")]
    driver: Text,
}

/// The key of every type of volume.
pub fn volume_types() -> impl Iterator<Item = &'static str> {
    let core = [
        "configMap",
        "csi",
        "downwardAPI",
        "emptyDir",
        "ephemeral",
        "hostPath",
        "image",
        "persistentVolumeClaim",
        "projected",
        "secret",
    ];
    core.into_iter().chain(PLUGIN_TYPES.iter().copied())
}

fn driver_names(drivers: Vec<AllowedDriver>) -> Vec<Text> {
    drivers.into_iter().map(|entry| entry.driver).collect()
}

impl SecurityPolicy {
    /// The entries of one of an SCC's lists.
    pub fn list(&self, list: SubjectList) -> &[Text] {
        if list == SubjectList::Users { &self.users } else { &self.groups }
    }

    /// Each entry of both lists, with its position in its own.
    pub fn listed(&self) -> impl Iterator<Item = (SubjectList, usize, Principal<'_>)> {
        [SubjectList::Users, SubjectList::Groups].into_iter().flat_map(|list| {
            self.list(list).iter().enumerate().map(move |(position, name)| (list, position, list.principal(name)))
        })
    }

    /// Whether the policy allows volumes of the type with this key.
    pub fn allows_volume(&self, key: &str) -> bool {
        let name = self.policy_kind.volume_name(key);
        self.volumes.iter().any(|allowed| allowed == name || allowed == "*")
    }

    /// OpenShift's score for how much an SCC allows. Of two with one priority, it tries the lower first.
    pub fn permissiveness(&self) -> i64 {
        let has = |list: &[Text], name: &str| list.iter().any(|entry| entry.eq_ignore_ascii_case(name));
        let is_trivial = |name: &Text| {
            ["secret", "configMap", "emptyDir", "downwardAPI", "projected", "none"].contains(&name.as_str())
        };
        let volumes = if self.allows_volume("hostPath") {
            200_000
        } else {
            100_000 * i64::from(!self.volumes.iter().all(is_trivial))
        };
        let allowed = &self.allowed_capabilities;
        let capabilities = 5000
            + 300 * self.added_capabilities.len() as i64
            + if has(allowed, "*") || has(allowed, "ALL") { 4000 } else { 10 * allowed.len() as i64 }
            - if has(&self.dropped_capabilities, "ALL") { 3000 } else { 50 * self.dropped_capabilities.len() as i64 };
        let user = match self.run_as_user {
            Ids::Any => 40_000,
            Ids::NonRoot => 30_000,
            Ids::Must(_) | Ids::May(_) | Ids::Allocated => 20_000,
            Ids::Exactly(_) => 10_000,
        };
        let selinux = if self.selinux.is_some() { 10_000 } else { 40_000 };
        let host = 1_600_000 * i64::from(self.privileged)
            + 800_000 * i64::from(!self.host_ports.is_empty())
            + 400_000 * i64::from(self.host_network);
        host + volumes + user + selinux + capabilities.clamp(0, 9999)
    }
}
