//! Claims, and what stands behind them.

use serde::Deserialize;

use super::{
    NameRef, StringMap,
    quantity::Quantity,
    selector::LabelSelector,
    volume::{TokenProjection, Volume},
};
use crate::Text;

/// A PersistentVolumeClaim.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Claim {
    pub spec: ClaimSpec,
}

/// A claim's `spec`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimSpec {
    pub access_modes: Vec<Text>,
    pub storage_class_name: Option<Text>,
    pub volume_name: Text,
    pub volume_mode: Option<Text>,
    pub resources: ClaimResources,
    pub selector: Option<Box<LabelSelector>>,
}

/// A claim's `resources`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct ClaimResources {
    pub requests: Capacity,
}

/// A list of resources, of which only storage matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Capacity {
    pub storage: Quantity,
}

/// The claim that a StatefulSet or an ephemeral volume creates for each pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct ClaimTemplate {
    pub metadata: ClaimTemplateMeta,
    pub spec: ClaimSpec,
}

/// A claim template's `metadata`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct ClaimTemplateMeta {
    pub name: Text,
    pub labels: StringMap,
    pub annotations: StringMap,
}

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
