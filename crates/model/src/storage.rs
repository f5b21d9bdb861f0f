//! Claims, and what stands behind them.

use serde::Deserialize;

pub use super::claim::{Capacity, Claim, ClaimResources, ClaimSpec, ClaimTemplate, ClaimTemplateMeta};
use super::{
    NameRef, StringMap,
    volume::{TokenProjection, Volume},
};
use crate::Text;

/// A PersistentVolume.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct PersistentVolume {
    pub spec: PersistentVolumeSpec,
}

/// A PersistentVolume's `spec`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PersistentVolumeSpec {
    pub access_modes: Vec<Text>,
    pub claim_ref: Option<NameRef>,
    pub storage_class_name: Text,
    pub capacity: Capacity,
    pub mount_options: Vec<Text>,
    pub volume_mode: Option<Text>,
    #[serde(flatten)]
    pub volume: Volume,
}

/// A StorageClass.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StorageClass {
    pub metadata: Creation,
    pub provisioner: Text,
    pub parameters: StringMap,
    pub mount_options: Vec<Text>,
}

/// When an object was created, which decides between several default classes.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Creation {
    pub creation_timestamp: Option<Text>,
}

/// A CSIDriver.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct CsiDriver {
    pub spec: CsiDriverSpec,
}

/// A CSIDriver's `spec`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CsiDriverSpec {
    pub fs_group_policy: FsGroupPolicy,
    pub se_linux_mount: bool,
    /// The tokens that the kubelet gets for the driver when it mounts a volume.
    pub token_requests: Vec<TokenProjection>,
}

/// When a driver lets the kubelet apply `fsGroup`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum FsGroupPolicy {
    /// Only to a volume that has an `fsType` and that one node writes.
    #[default]
    ReadWriteOnceWithFSType,
    /// To every volume.
    File,
    /// Never.
    None,
}
