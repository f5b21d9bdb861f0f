//! Claims, and what stands behind them.

use serde::Deserialize;

use super::{NameRef, StringMap, volume::Volume};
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
    #[serde(flatten)]
    pub volume: Volume,
}
