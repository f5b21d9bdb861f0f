//! The nodes' container runtime.

use std::{
    fmt,
    sync::{LazyLock, OnceLock},
};

use clearance_model::capability::CapabilitySet;
use serde::Deserialize;

use super::Cluster;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Runtime {
    #[serde(rename = "containerd")]
    Containerd,
    #[serde(rename = "containerd-1")]
    Containerd1,
    #[serde(rename = "cri-o")]
    CriO,
}

const OF_BOTH: [&str; 9] =
    ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETGID", "SETPCAP", "SETUID"];
const OF_CONTAINERD: [&str; 5] = ["AUDIT_WRITE", "MKNOD", "NET_RAW", "SETFCAP", "SYS_CHROOT"];

impl Runtime {
    /// The capability that an entry of `add` or `drop` names. containerd puts `CAP_` before each, even a second time.
    pub fn capability(self, name: &str) -> Option<CapabilitySet> {
        let has_prefix = name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("CAP_"));
        CapabilitySet::named(if has_prefix && self == Self::CriO { &name[4..] } else { name })
    }

    pub fn default_capabilities(self) -> CapabilitySet {
        static SETS: LazyLock<[CapabilitySet; 2]> = LazyLock::new(|| {
            [&OF_BOTH[..], &OF_CONTAINERD].map(|names| names.iter().copied().filter_map(CapabilitySet::named).collect())
        });
        if self == Self::CriO { SETS[0] } else { SETS[0] | SETS[1] }
    }
}

impl fmt::Display for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Containerd => "containerd 2",
            Self::Containerd1 => "containerd 1",
            Self::CriO => "CRI-O",
        })
    }
}

/// What the first Node says.
#[derive(Default)]
struct ReportedRuntime(OnceLock<Option<Runtime>>);

impl Cluster {
    pub fn runtime(&self) -> Runtime {
        let enforces_selinux = self.settings.selinux || self.settings.openshift().is_some();
        self.known_runtime().unwrap_or(if enforces_selinux { Runtime::CriO } else { Runtime::Containerd })
    }

    /// The sentence to show where an answer rests on a runtime that nothing names.
    pub fn runtime_assumption(&self) -> Option<String> {
        let is_assumed = self.known_runtime().is_none() && self.settings.openshift().is_none();
        is_assumed.then(|| format!("assumed: the nodes run {}; --runtime names another", self.runtime()))
    }

    fn known_runtime(&self) -> Option<Runtime> {
        self.settings
            .runtime
            .or_else(|| *self.derived::<ReportedRuntime>().0.get_or_init(|| self.runtime_of_first_node()))
    }

    fn runtime_of_first_node(&self) -> Option<Runtime> {
        let node = self.original(self.facts.nodes.iter(None).next()?.origin)?;
        match node["status"]["nodeInfo"]["containerRuntimeVersion"].as_str()?.split_once("://")? {
            ("containerd", version) if version.starts_with("1.") => Some(Runtime::Containerd1),
            ("containerd", _) => Some(Runtime::Containerd),
            ("cri-o", _) => Some(Runtime::CriO),
            _ => None,
        }
    }
}
