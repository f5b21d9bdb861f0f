//! What the configuration says about the nodes' SELinux policy.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Text;

/// Where the nodes differ from the built-in tables: the `selinux-policy` section of the configuration.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct SelinuxSettings {
    /// The real type of a host path, and of what lies below it.
    pub paths: BTreeMap<Text, Text>,
    pub booleans: BTreeMap<Text, bool>,
    /// The domain of the process that listens on a socket, by the socket's path.
    pub listeners: BTreeMap<Text, Text>,
    /// CRI-O's `hostnetwork_disable_selinux`.
    pub host_network_unconfined: bool,
}

impl Default for SelinuxSettings {
    fn default() -> Self {
        let (paths, booleans, listeners) = Default::default();
        Self { paths, booleans, listeners, host_network_unconfined: true }
    }
}
