//! What the configuration says about storage.

use std::collections::BTreeMap;

use clearance_model::{Text, byte_size::ByteSize, data::drivers::Driver, selector::LabelSelector};
use serde::Deserialize;

/// The `volumes` section of the configuration.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VolumeSettings {
    /// CSI and FlexVolume drivers by name. An entry replaces the built-in one.
    pub drivers: BTreeMap<Text, Driver>,
    /// The size from which walking a volume on each start is worth a finding.
    pub large: ByteSize,
    pub protected: Vec<ProtectedVolumes>,
}

impl Default for VolumeSettings {
    fn default() -> Self {
        Self { drivers: BTreeMap::new(), large: ByteSize(100 << 30), protected: Vec::new() }
    }
}

/// An entry of `volumes.protected`. A volume is selected if it meets every criterion that is given.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct ProtectedVolumes {
    /// What findings call this entry.
    pub name: Text,
    pub claims: Vec<Text>,
    pub persistent_volumes: Vec<Text>,
    pub storage_classes: Vec<Text>,
    /// CSI or FlexVolume drivers.
    pub drivers: Vec<Text>,
    /// Matches the labels of the claim, the volume or the class.
    pub selector: Option<LabelSelector>,
    /// The namespaces of the workloads that it applies to; all if empty.
    pub namespaces: Vec<Text>,
    pub forbid_fs_group: bool,
    pub require_read_only: bool,
    /// The folder that every mount must stay in. `{namespace}` stands for the workload's.
    pub require_sub_path: Option<Text>,
    /// `NAMESPACE` or `NAMESPACE/SERVICE-ACCOUNT`.
    pub exempt: Vec<Text>,
}
