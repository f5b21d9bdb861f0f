//! The plugin or driver that mounts a volume.

use std::fmt;

use clearance_cluster::View;
use clearance_model::{
    Object,
    data::{
        drivers::{Driver, Fate, InTreePlugin, PluginKind},
        volume_features::DRIVER_POLICY,
    },
    storage::{CsiDriver, FsGroupPolicy, StorageClass},
    volume::{HostPath, VolumeSource},
};

use super::{MissingStorage, StorageBinding};

/// What serves a volume in the end.
#[derive(Clone, Copy, Debug)]
pub enum Storage<'c> {
    /// A folder that the kubelet makes for this pod alone, with the key of its type.
    PodLocal(&'static str),
    Image,
    HostPath(&'c HostPath),
    InTree(&'static InTreePlugin),
    Flex(DriverFacts<'c>),
    Csi(CsiStorage<'c>),
    Unknown(MissingStorage<'c>),
}

/// What is known about a driver.
#[derive(Clone, Copy, Debug)]
pub struct DriverFacts<'c> {
    pub name: &'c str,
    pub object: Option<&'c Object<CsiDriver>>,
    /// From the configuration, or else the built-in table.
    pub(crate) traits: Option<Driver>,
    pub(crate) is_configured: bool,
    /// The kubelet falls back on the default policy: the cluster has no such CSIDriver, or is too old to read it.
    pub(crate) has_default_policy: bool,
}

impl<'c> DriverFacts<'c> {
    fn new(view: View<'c>, name: &'c str) -> Self {
        let configured = view.settings.volumes.drivers.get(name).copied();
        let object = view.cluster.facts.csi_drivers.get(view.source, "", name);
        let traits = configured.or_else(|| Driver::shipped_on(view.settings.openshift().is_some(), name));
        Self { name, object, traits, is_configured: configured.is_some(), has_default_policy: false }
    }

    /// The `seLinuxMount` of the CSIDriver object, or else of the one that is shipped.
    pub(crate) fn has_selinux_mount(&self, view: View<'_>) -> bool {
        let shipped = || Driver::ships_selinux_mount(view.settings.openshift().is_some(), self.name);
        self.object.map_or_else(
            || !self.has_default_policy && !self.is_configured && shipped(),
            |object| object.spec.se_linux_mount,
        )
    }

    /// The policy of the CSIDriver object, or else the one that the driver is known to have.
    pub fn fs_group_policy(&self) -> Option<FsGroupPolicy> {
        if self.has_default_policy {
            return Some(FsGroupPolicy::default());
        }
        self.object.map(|object| object.spec.fs_group_policy).or(self.traits.map(|traits| traits.fs_group_policy))
    }
}

/// A volume of a CSI driver.
#[derive(Clone, Copy, Debug)]
pub struct CsiStorage<'c> {
    pub driver: DriverFacts<'c>,
    /// Empty when the volume has none; `None` when its provisioner will decide.
    pub fs_type: Option<&'c str>,
    /// The in-tree plugin that the volume is written for.
    pub(crate) migrated_from: Option<&'static InTreePlugin>,
}

impl<'c> CsiStorage<'c> {
    /// Whether the volume is a disk that the driver formats, as its name or a file system's shows.
    pub fn is_disk(&self) -> bool {
        let is_shipped_disk = self.driver.traits.map(|traits| traits.se_linux_labels && !traits.network_file_system);
        let is_named_so =
            ["disk", "block", "lvm", "vsphere", "iscsi"].iter().any(|word| self.driver.name.contains(word));
        !self.driver.name.contains("hostpath")
            && is_shipped_disk.unwrap_or(is_named_so || matches!(self.fs_type, Some("ext3" | "ext4" | "xfs")))
    }

    fn new(view: View<'c>, driver: &'c str, fs_type: Option<&'c str>) -> Self {
        let driver = DriverFacts::new(view, driver);
        let is_unregistered = driver.object.is_none() && !driver.is_configured && view.has_listed("CSIDriver", "");
        let has_default_policy = is_unregistered || !view.has(DRIVER_POLICY);
        Self { driver: DriverFacts { has_default_policy, ..driver }, fs_type, migrated_from: None }
    }
}

impl<'c> Storage<'c> {
    /// What serves a source that a pod or a PersistentVolume spells out.
    pub(super) fn of_source(view: View<'c>, source: &'c VolumeSource) -> Self {
        match source {
            VolumeSource::Image => Self::Image,
            VolumeSource::HostPath(path) => Self::HostPath(path),
            VolumeSource::Csi(csi) => Self::Csi(CsiStorage::new(view, &csi.driver, Some(&csi.fs_type))),
            VolumeSource::Plugin("flexVolume", flex) => Self::Flex(DriverFacts::new(view, &flex.driver)),
            VolumeSource::Plugin(key, fields) => match InTreePlugin::keyed(key) {
                // The API server defaults only this type's `fsType`.
                Some(plugin) if *key == "azureDisk" && fields.fs_type.is_empty() => {
                    Self::in_tree(view, plugin, Some("ext4"))
                }
                Some(plugin) => Self::in_tree(view, plugin, Some(&fields.fs_type)),
                None => Self::PodLocal(key),
            },
            _ => Self::PodLocal(source.key()),
        }
    }

    /// What serves a claim.
    pub(super) fn of_binding(view: View<'c>, binding: &StorageBinding<'c>) -> Self {
        match (binding.missing, binding.volume, binding.class) {
            (None, Some(volume), _) => match Self::of_source(view, &volume.body.spec.volume.source) {
                Self::PodLocal(_) => Self::Unknown(MissingStorage::Source(volume.name())),
                storage => storage,
            },
            (None, None, Some(class)) => Self::of_class(view, class),
            (missing, ..) => Self::Unknown(missing.unwrap_or(MissingStorage::FittingVolume)),
        }
    }

    fn of_class(view: View<'c>, class: &'c StorageClass) -> Self {
        let names_fs_type = |key: &str| key == "csi.storage.k8s.io/fstype" || key.eq_ignore_ascii_case("fstype");
        let fs_type = class.parameters.iter().find(|(key, value)| names_fs_type(key) && !value.is_empty());
        let fs_type = fs_type.map(|(_, value)| value);
        match InTreePlugin::provisioned_by(&class.provisioner) {
            Some(plugin) => Self::in_tree(view, plugin, fs_type),
            // No CSI driver has a slash in its name: this provisioner may create any type of volume.
            None if class.provisioner.contains('/')
                && !view.settings.volumes.drivers.contains_key(&class.provisioner) =>
            {
                Self::Unknown(MissingStorage::Provisioned(&class.provisioner))
            }
            None => Self::Csi(CsiStorage::new(view, &class.provisioner, fs_type)),
        }
    }

    fn in_tree(view: View<'c>, plugin: &'static InTreePlugin, fs_type: Option<&'c str>) -> Self {
        match plugin.fate {
            Fate::Migrated(driver, since) if view.kube_version >= since => {
                Self::Csi(CsiStorage { migrated_from: Some(plugin), ..CsiStorage::new(view, driver, fs_type) })
            }
            Fate::Removed(since) if view.kube_version >= since && plugin.kind == PluginKind::Disk => {
                Self::Unknown(MissingStorage::Plugin(plugin.key, since))
            }
            _ => Self::InTree(plugin),
        }
    }

    /// The CSI or FlexVolume driver.
    pub fn driver(&self) -> Option<&DriverFacts<'c>> {
        match self {
            Self::Flex(driver) | Self::Csi(CsiStorage { driver, .. }) => Some(driver),
            _ => None,
        }
    }

    /// Whether the data outlives the pod.
    pub fn is_persistent(&self) -> bool {
        !matches!(self, Self::PodLocal(_) | Self::Image)
    }

    /// Whether this is a file system that other machines mount too.
    pub(super) fn is_network_file_system(&self) -> bool {
        match (self, self.driver().and_then(|driver| driver.traits)) {
            (_, Some(traits)) => traits.network_file_system,
            (Self::InTree(plugin), _) => plugin.kind != PluginKind::Disk,
            (Self::Flex(driver), _) => ["cifs", "smb", "nfs"].iter().any(|protocol| driver.name.contains(protocol)),
            _ => false,
        }
    }
}

impl fmt::Display for Storage<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::PodLocal(key) => write!(f, "`{key}`"),
            Self::Image => f.write_str("`image`"),
            Self::HostPath(_) => f.write_str("`hostPath`"),
            Self::InTree(plugin) => write!(f, "in-tree `{}`", plugin.key),
            Self::Flex(driver) => write!(f, "FlexVolume driver `{}`", driver.name),
            Self::Csi(csi) => write!(f, "CSI driver `{}`", csi.driver.name),
            Self::Unknown(_) => f.write_str("unknown storage"),
        }
    }
}
