//! What the kubelet does with `fsGroup` on one volume, and why.

use std::fmt;

use clearance_model::version::KubeVersion;
use serde::Serialize;

/// What happens to the files of a volume.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ownership {
    /// Every entry is changed on every mount.
    Recursive,
    /// Every entry is changed whenever the root does not match.
    OnRootMismatch,
    /// The driver gets the group as a mount option, and no file changes.
    Delegated,
    None,
    Unknown,
}

impl Ownership {
    /// Whether the kubelet changes files, at least once.
    pub fn walks(self) -> bool {
        matches!(self, Self::Recursive | Self::OnRootMismatch)
    }
}

impl fmt::Display for Ownership {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What the input lacks for an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingStorage<'c> {
    Claim(&'c str),
    Volume(&'c str),
    Source(&'c str),
    FittingVolume,
    Class(&'c str),
    DefaultClass,
    Driver(&'c str),
    /// The volume that this provisioner will create.
    Provisioned(&'c str),
    /// The `fsType` that this provisioner will choose.
    FsType(&'c str),
    Plugin(&'static str, KubeVersion),
}

impl fmt::Display for MissingStorage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Claim(name) => write!(f, "PersistentVolumeClaim `{name}` is not in the input"),
            Self::Volume(name) => write!(f, "PersistentVolume `{name}` is not in the input"),
            Self::Source(name) => write!(f, "PersistentVolume `{name}` names no storage"),
            Self::FittingVolume => f.write_str("no PersistentVolume in the input fits the claim"),
            Self::Class(name) => write!(f, "StorageClass `{name}` is not in the input"),
            Self::DefaultClass => f.write_str("the default StorageClass is not in the input"),
            Self::Driver(name) => write!(f, "CSIDriver `{name}` is not in the input"),
            Self::Provisioned(name) => write!(f, "the PersistentVolume that `{name}` creates is not in the input"),
            Self::FsType(name) => write!(f, "the class names no `fsType`, and whether `{name}` adds one is not known"),
            Self::Plugin(key, since) => write!(f, "the kubelet has had no `{key}` plugin since {since}"),
        }
    }
}

/// The fact that decides a volume's [`Ownership`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason<'c> {
    NoFsGroup,
    Windows,
    NotMounted,
    ReadOnly,
    PodLocal,
    PluginIgnores,
    PluginWalks,
    MountGroup,
    PolicyNone,
    PolicyFile,
    NoFsType,
    ManyNodes,
    OnePod,
    Inline,
    OneNodeWithFsType,
    Missing(MissingStorage<'c>),
}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NoFsGroup => "the pod has no `fsGroup`",
            Self::Windows => "Windows nodes ignore `fsGroup`",
            Self::NotMounted => "no container mounts it as a file system",
            Self::ReadOnly => "it is read-only",
            Self::PodLocal => "it belongs to this pod alone",
            Self::PluginIgnores => "this type of volume ignores `fsGroup`",
            Self::PluginWalks => "the kubelet applies `fsGroup` to this type of volume",
            Self::MountGroup => "the group becomes a mount option",
            Self::PolicyNone => "the driver opts out of `fsGroup`",
            Self::PolicyFile => "the driver has `fsGroupPolicy: File`",
            Self::NoFsType => "the driver's `fsGroupPolicy` needs an `fsType`, and the volume has none",
            Self::ManyNodes => "the driver's `fsGroupPolicy` covers only ReadWriteOnce volumes",
            Self::OnePod => "before 1.32, the driver's `fsGroupPolicy` leaves out ReadWriteOncePod volumes",
            Self::Inline => "before 1.24, the driver's `fsGroupPolicy` leaves out inline volumes",
            Self::OneNodeWithFsType => "it has an `fsType` and counts as ReadWriteOnce",
            Self::Missing(missing) => return missing.fmt(f),
        })
    }
}
