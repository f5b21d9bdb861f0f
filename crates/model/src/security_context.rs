//! Security contexts, with every field, so that they can be written back as admission leaves them.

use std::ops::Deref;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::Text;

/// A pod's `securityContext`.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSecurityContext {
    pub se_linux_options: Option<Box<SeLinuxOptions>>,
    pub se_linux_change_policy: Option<Text>,
    pub windows_options: Option<Box<WindowsOptions>>,
    pub run_as_user: Option<i64>,
    pub run_as_group: Option<i64>,
    pub run_as_non_root: Option<bool>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub supplemental_groups: Groups,
    pub supplemental_groups_policy: Option<Text>,
    pub fs_group: Option<i64>,
    pub fs_group_change_policy: Option<Text>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sysctls: Vec<Sysctl>,
    pub seccomp_profile: Option<Profile>,
    pub app_armor_profile: Option<Profile>,
}

/// `supplementalGroups`, in which a policy tells an empty list from none. It dereferences to the IDs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Groups(pub Option<Box<[i64]>>);

impl Deref for Groups {
    type Target = [i64];

    fn deref(&self) -> &[i64] {
        self.0.as_deref().unwrap_or_default()
    }
}

/// A container's `securityContext`.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecurityContext {
    #[serde(skip_serializing_if = "Capabilities::is_empty")]
    pub capabilities: Capabilities,
    pub privileged: Option<bool>,
    pub se_linux_options: Option<Box<SeLinuxOptions>>,
    pub windows_options: Option<Box<WindowsOptions>>,
    pub run_as_user: Option<i64>,
    pub run_as_group: Option<i64>,
    pub run_as_non_root: Option<bool>,
    pub read_only_root_filesystem: Option<bool>,
    pub allow_privilege_escalation: Option<bool>,
    pub proc_mount: Option<Text>,
    pub seccomp_profile: Option<Profile>,
    pub app_armor_profile: Option<Profile>,
}

impl SecurityContext {
    /// Whether `privileged` is set and true.
    pub fn is_privileged(&self) -> bool {
        self.privileged == Some(true)
    }

    /// Whether the API server refuses `allowPrivilegeEscalation: false` beside the other fields.
    pub fn always_escalates(&self) -> bool {
        self.is_privileged() || self.capabilities.add.iter().any(|name| name == "CAP_SYS_ADMIN")
    }
}

/// Linux capabilities to add to and drop from the runtime's set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Capabilities {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub add: Vec<Text>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub drop: Vec<Text>,
}

impl Capabilities {
    /// Whether nothing is added or dropped.
    pub fn is_empty(&self) -> bool {
        self.add.is_empty() && self.drop.is_empty()
    }
}

/// The parts of an SELinux label. An empty part is left to the runtime.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct SeLinuxOptions {
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub user: Text,
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub role: Text,
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub r#type: Text,
    #[serde(skip_serializing_if = "Text::is_empty")]
    pub level: Text,
}

/// A seccomp or AppArmor profile.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Profile {
    /// `RuntimeDefault`, `Localhost` or `Unconfined` when valid.
    pub r#type: Text,
    pub localhost_profile: Option<Text>,
}

impl Profile {
    /// Whether the profile confines the process at all.
    pub fn confines(&self) -> bool {
        matches!(self.r#type.as_str(), "RuntimeDefault" | "Localhost")
    }

    /// The profile that an annotation's value names, if it names one.
    pub fn from_annotation(value: &str) -> Option<Self> {
        let (r#type, localhost_profile) = match value {
            "unconfined" => ("Unconfined", None),
            "runtime/default" | "docker/default" => ("RuntimeDefault", None),
            _ => ("Localhost", Some(value.strip_prefix("localhost/").filter(|name| !name.is_empty())?.into())),
        };
        Some(Self { r#type: r#type.into(), localhost_profile })
    }

    /// The profile as an annotation's value; empty when it is not valid.
    pub fn to_annotation(&self) -> Text {
        match (self.r#type.as_str(), &self.localhost_profile) {
            ("Unconfined", _) => "unconfined".into(),
            ("RuntimeDefault", _) => "runtime/default".into(),
            ("Localhost", Some(name)) => compact_str::format_compact!("localhost/{name}"),
            _ => Text::default(),
        }
    }
}

/// Settings for Windows containers.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WindowsOptions {
    pub(crate) gmsa_credential_spec_name: Option<Text>,
    pub(crate) gmsa_credential_spec: Option<Text>,
    pub(crate) run_as_user_name: Option<Text>,
    pub host_process: Option<bool>,
}

/// A kernel parameter that a pod sets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Sysctl {
    pub name: Text,
    pub value: Text,
}
