//! What the configuration says about storage.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::protection::ProtectedVolumes;
use crate::{Text, data::drivers::Driver, model::quantity::Quantity};

/// The `volumes` section of the configuration.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VolumeSettings {
    /// CSI and FlexVolume drivers by name. An entry replaces the built-in one.
    pub drivers: BTreeMap<Text, Driver>,
    /// The size from which walking a volume on each start is worth a finding.
    pub large: Quantity,
    pub protected: Vec<ProtectedVolumes>,
}

impl Default for VolumeSettings {
    fn default() -> Self {
        Self { drivers: BTreeMap::new(), large: Quantity(100 << 30), protected: Vec::new() }
    }
}
