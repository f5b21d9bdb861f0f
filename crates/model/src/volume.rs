//! Volumes, as a pod or a PersistentVolume names them.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{Error, IgnoredAny, MapAccess, Visitor},
};

pub use super::projection::{Projection, TokenProjection};
use super::{NameRef, claim::ClaimTemplate};
use crate::Text;

/// An entry of a pod's `volumes`. Flattened into a PersistentVolume's `spec`, it reads that volume's source.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Volume {
    pub name: Text,
    pub source: VolumeSource,
}

/// What backs a volume.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum VolumeSource {
    /// Also what the API server makes of a volume with no source.
    #[default]
    EmptyDir,
    DownwardApi,
    Image,
    HostPath(HostPath),
    /// The Secret's name.
    Secret(Text),
    /// The ConfigMap's name.
    ConfigMap(Text),
    Projected(Box<[Projection]>),
    Claim(ClaimRef),
    Ephemeral(Box<ClaimTemplate>),
    Csi(Box<Csi>),
    /// Any other in-tree type, with its key from [`PLUGIN_TYPES`].
    Plugin(&'static str, Box<InTreeSource>),
}

/// The keys of the in-tree types that [`VolumeSource::Plugin`] stands for.
pub const PLUGIN_TYPES: &[&str] = &[
    "awsElasticBlockStore",
    "azureDisk",
    "azureFile",
    "cephfs",
    "cinder",
    "fc",
    "flexVolume",
    "flocker",
    "gcePersistentDisk",
    "gitRepo",
    "glusterfs",
    "iscsi",
    "local",
    "nfs",
    "photonPersistentDisk",
    "portworxVolume",
    "quobyte",
    "rbd",
    "scaleIO",
    "storageos",
    "vsphereVolume",
];

/// The name that SCCs and PodSecurityPolicies have for the volume type with this key.
pub fn policy_name(key: &str) -> &str {
    match key {
        "cephfs" => "cephFS",
        "storageos" => "storageOS",
        "vsphereVolume" => "vsphere",
        same => same,
    }
}

impl VolumeSource {
    /// The key that selects this source in a manifest, such as `hostPath`.
    pub fn key(&self) -> &'static str {
        match self {
            Self::EmptyDir => "emptyDir",
            Self::DownwardApi => "downwardAPI",
            Self::Image => "image",
            Self::HostPath(_) => "hostPath",
            Self::Secret(_) => "secret",
            Self::ConfigMap(_) => "configMap",
            Self::Projected(_) => "projected",
            Self::Claim(_) => "persistentVolumeClaim",
            Self::Ephemeral(_) => "ephemeral",
            Self::Csi(_) => "csi",
            Self::Plugin(key, _) => key,
        }
    }

    /// Reads the value of `key`, and returns it if the key names a source.
    fn read<'de, A: MapAccess<'de>>(key: &str, map: &mut A) -> Result<Option<Self>, A::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Wrapper {
            secret_name: Text,
            sources: Box<[Projection]>,
            volume_claim_template: Option<Box<ClaimTemplate>>,
        }
        Ok(Some(match key {
            "emptyDir" => map.next_value::<Wrapper>().map(|_| Self::EmptyDir)?,
            "downwardAPI" => map.next_value::<Wrapper>().map(|_| Self::DownwardApi)?,
            "image" => map.next_value::<Wrapper>().map(|_| Self::Image)?,
            "hostPath" => Self::HostPath(map.next_value()?),
            "secret" => Self::Secret(map.next_value::<Wrapper>()?.secret_name),
            "configMap" => Self::ConfigMap(map.next_value::<NameRef>()?.name),
            "projected" => Self::Projected(map.next_value::<Wrapper>()?.sources),
            "persistentVolumeClaim" => Self::Claim(map.next_value()?),
            "ephemeral" => Self::Ephemeral(map.next_value::<Wrapper>()?.volume_claim_template.unwrap_or_default()),
            "csi" => Self::Csi(map.next_value()?),
            _ => match PLUGIN_TYPES.iter().find(|known| **known == key) {
                Some(known) => Self::Plugin(known, map.next_value()?),
                None => return map.next_value::<IgnoredAny>().map(|_| None),
            },
        }))
    }
}

impl<'de> Deserialize<'de> for Volume {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Fields;

        impl<'de> Visitor<'de> for Fields {
            type Value = Volume;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a mapping")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Volume, A::Error> {
                let (mut name, mut source) = (Text::default(), None);
                while let Some(key) = map.next_key::<Text>()? {
                    if key == "name" {
                        name = map.next_value()?;
                    } else if let Some(found) = VolumeSource::read(&key, &mut map)?
                        && source.replace(found).is_some()
                    {
                        return Err(A::Error::custom("may not specify more than 1 volume type"));
                    }
                }
                Ok(Volume { name, source: source.unwrap_or_default() })
            }
        }

        deserializer.deserialize_map(Fields)
    }
}

/// A path on the node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct HostPath {
    pub path: Text,
    pub r#type: Text,
}

/// A pod's reference to a PersistentVolumeClaim.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClaimRef {
    pub claim_name: Text,
    pub read_only: bool,
}

/// A CSI volume, inline or persistent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Csi {
    pub driver: Text,
    pub volume_handle: Text,
    pub fs_type: Text,
    pub read_only: bool,
    pub node_publish_secret_ref: Option<NameRef>,
    pub node_stage_secret_ref: Option<Box<NameRef>>,
    pub node_expand_secret_ref: Option<Box<NameRef>>,
}

/// The fields that gates read from the remaining in-tree types. Each type has some of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InTreeSource {
    pub driver: Text,
    pub server: Text,
    pub path: Text,
    pub fs_type: Text,
    pub read_only: bool,
    pub secret_ref: Option<NameRef>,
    pub secret_name: Text,
    pub secret_namespace: Option<Text>,
}
