//! What well-known storage drivers ship, and what became of the in-tree volume plugins.

use serde::Deserialize;

use crate::{
    storage::{
        FsGroupPolicy,
        FsGroupPolicy::{File, ReadWriteOnceWithFSType},
    },
    version::KubeVersion,
};

/// How a CSI or FlexVolume driver behaves. The configuration describes further drivers in the same form.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Driver {
    /// Used when the input holds no CSIDriver object.
    pub fs_group_policy: FsGroupPolicy,
    /// The driver has the `VOLUME_MOUNT_GROUP` capability, which no API object shows.
    pub mount_group: bool,
    /// Its provisioner gives a volume an `fsType` when the class names none. `None` when that is not known.
    pub default_fs_type: Option<bool>,
    /// It mounts a file system that other machines mount too.
    pub network_file_system: bool,
    /// Its files carry SELinux labels, so the runtime relabels them.
    #[serde(rename = "selinux-labels")]
    pub se_linux_labels: bool,
}

const fn disk(fs_group_policy: FsGroupPolicy, default_fs_type: Option<bool>) -> Driver {
    Driver { fs_group_policy, mount_group: false, default_fs_type, network_file_system: false, se_linux_labels: true }
}

const fn share(fs_group_policy: FsGroupPolicy) -> Driver {
    Driver { network_file_system: true, se_linux_labels: false, ..disk(fs_group_policy, None) }
}

const MOUNT_GROUP: Driver = Driver { mount_group: true, ..share(ReadWriteOnceWithFSType) };

const EXT4: Option<bool> = Some(true);

/// The driver that walks a share itself if that is NFS.
pub const AZURE_FILES: &str = "file.csi.azure.com";

/// Each as the manifests of its own repository have it.
const DRIVERS: &[(&str, Driver)] = &[
    ("cephfs.csi.ceph.com", Driver { se_linux_labels: true, ..share(File) }),
    ("nfs.csi.ceph.com", share(File)),
    ("rbd.csi.ceph.com", disk(File, EXT4)),
    ("cinder.csi.openstack.org", disk(ReadWriteOnceWithFSType, EXT4)),
    ("csi.hetzner.cloud", disk(File, EXT4)),
    ("disk.csi.azure.com", disk(File, None)),
    ("ebs.csi.aws.com", disk(File, EXT4)),
    ("efs.csi.aws.com", share(ReadWriteOnceWithFSType)),
    (AZURE_FILES, MOUNT_GROUP),
    ("filestore.csi.storage.gke.io", share(File)),
    ("fsx.csi.aws.com", share(ReadWriteOnceWithFSType)),
    ("gcsfuse.csi.storage.gke.io", Driver { fs_group_policy: FsGroupPolicy::None, ..MOUNT_GROUP }),
    ("hostpath.csi.k8s.io", disk(File, None)),
    ("nfs.csi.k8s.io", share(File)),
    ("nfs.manila.csi.openstack.org", share(FsGroupPolicy::None)),
    ("pd.csi.storage.gke.io", disk(ReadWriteOnceWithFSType, EXT4)),
    ("secrets-store.csi.k8s.io", disk(ReadWriteOnceWithFSType, None)),
    ("smb.csi.k8s.io", MOUNT_GROUP),
];

/// As openshift/csi-operator ships them.
const ON_OPENSHIFT: &[(&str, Driver)] = &[
    ("cinder.csi.openstack.org", disk(File, EXT4)),
    ("disk.csi.azure.com", disk(File, EXT4)),
    ("ebs.csi.aws.com", disk(File, EXT4)),
    (AZURE_FILES, Driver { fs_group_policy: FsGroupPolicy::None, ..MOUNT_GROUP }),
    ("manila.csi.openstack.org", share(FsGroupPolicy::None)),
    ("pd.csi.storage.gke.io", disk(File, EXT4)),
];

/// Those whose own CSIDriver has `seLinuxMount: true`. So has each disk that OpenShift ships.
const WITH_SELINUX_MOUNT: [&str; 4] =
    ["cephfs.csi.ceph.com", "nfs.csi.ceph.com", "rbd.csi.ceph.com", "csi.hetzner.cloud"];

/// Rook and OpenShift Data Foundation put their namespace before the name of a Ceph driver.
fn is_called(known: &str, name: &str) -> bool {
    name.strip_suffix(known)
        .is_some_and(|prefix| prefix.is_empty() || (prefix.ends_with('.') && known.ends_with(".ceph.com")))
}

fn find(table: &[(&str, Driver)], name: &str) -> Option<Driver> {
    table.iter().find(|(known, _)| is_called(known, name)).map(|(_, driver)| *driver)
}

impl Driver {
    /// What the project of this name ships.
    pub fn shipped(name: &str) -> Option<Self> {
        find(DRIVERS, name)
    }

    /// The same, or what OpenShift ships in its place.
    pub fn shipped_on(is_openshift: bool, name: &str) -> Option<Self> {
        find(ON_OPENSHIFT, name).filter(|_| is_openshift).or_else(|| Self::shipped(name))
    }

    /// Whether the CSIDriver that is shipped lets the kubelet mount with an SELinux context.
    pub fn ships_selinux_mount(is_openshift: bool, name: &str) -> bool {
        WITH_SELINUX_MOUNT.iter().any(|known| is_called(known, name))
            || (is_openshift && find(ON_OPENSHIFT, name).is_some_and(|driver| !driver.network_file_system))
    }
}

/// What an in-tree plugin does with `fsGroup`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PluginKind {
    /// A disk, which the kubelet walks.
    Disk,
    /// A network file system, which it leaves alone.
    Share,
    /// A network file system that gets the group as a mount option.
    MountGroup,
}

/// What became of an in-tree plugin.
#[derive(Clone, Copy, Debug)]
pub enum Fate {
    Kept,
    /// This CSI driver serves its volumes by default from this release on.
    Migrated(&'static str, KubeVersion),
    Removed(KubeVersion),
}

/// An in-tree volume plugin for storage that outlives the pod.
#[derive(Debug)]
pub struct InTreePlugin {
    /// Its key in a manifest.
    pub key: &'static str,
    /// The provisioners whose classes create its volumes.
    pub(crate) provisioners: &'static [&'static str],
    pub kind: PluginKind,
    pub fate: Fate,
}

macro_rules! plugins {
    ($($key:literal, $provisioners:expr, $kind:ident, $fate:ident $(($($driver:literal,)? since $minor:literal))?;)*) => {
        &[$(InTreePlugin {
            key: $key,
            provisioners: &$provisioners,
            kind: PluginKind::$kind,
            fate: Fate::$fate $(($($driver,)? KubeVersion($minor)))?,
        }),*]
    };
}

const PLUGINS: &[InTreePlugin] = plugins! {
    "awsElasticBlockStore", ["kubernetes.io/aws-ebs"], Disk, Migrated("ebs.csi.aws.com", since 23);
    "azureDisk", ["kubernetes.io/azure-disk"], Disk, Migrated("disk.csi.azure.com", since 23);
    "azureFile", ["kubernetes.io/azure-file"], MountGroup, Migrated("file.csi.azure.com", since 24);
    "cephfs", [], Share, Removed(since 31);
    "cinder", ["kubernetes.io/cinder"], Disk, Migrated("cinder.csi.openstack.org", since 21);
    "fc", [], Disk, Kept;
    "flocker", ["kubernetes.io/flocker"], Disk, Removed(since 25);
    "gcePersistentDisk", ["kubernetes.io/gce-pd"], Disk, Migrated("pd.csi.storage.gke.io", since 23);
    "glusterfs", ["kubernetes.io/glusterfs"], Share, Removed(since 26);
    "iscsi", [], Disk, Kept;
    "local", [], Disk, Kept;
    "nfs", ["k8s-sigs.io/nfs-subdir-external-provisioner"], Share, Kept;
    "photonPersistentDisk", [], Disk, Removed(since 16);
    "portworxVolume", ["kubernetes.io/portworx-volume"], Disk, Migrated("pxd.portworx.com", since 31);
    "quobyte", ["kubernetes.io/quobyte"], Share, Removed(since 25);
    "rbd", ["kubernetes.io/rbd"], Disk, Removed(since 31);
    "scaleIO", ["kubernetes.io/scaleio"], Disk, Removed(since 22);
    "storageos", ["kubernetes.io/storageos"], Disk, Removed(since 25);
    "vsphereVolume", ["kubernetes.io/vsphere-volume"], Disk, Migrated("csi.vsphere.vmware.com", since 25);
};

impl InTreePlugin {
    /// The plugin with this key.
    pub fn keyed(key: &str) -> Option<&'static Self> {
        PLUGINS.iter().find(|plugin| plugin.key == key)
    }

    /// The CSI driver that takes its volumes over, whether or not a release has done so yet.
    pub fn successor(&self) -> Option<&'static str> {
        if let Fate::Migrated(driver, _) = self.fate { Some(driver) } else { None }
    }

    /// The plugin whose volumes this provisioner creates.
    pub fn provisioned_by(provisioner: &str) -> Option<&'static Self> {
        PLUGINS.iter().find(|plugin| plugin.provisioners.contains(&provisioner))
    }
}
