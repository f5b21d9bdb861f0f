//! Claims, and the templates that they are made from.

use serde::Deserialize;

use super::{StringMap, byte_size::ByteSize, selector::LabelSelector};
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
    pub storage: ByteSize,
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
