//! How a persistent volume gets a pod's label.

use super::Process;
use crate::{
    cluster::View,
    data::drivers::PluginKind,
    gates::ownership::{PodVolume, Storage},
    model::pod::Pod,
    version::KubeVersion,
};

/// From this release, a ReadWriteOncePod volume is labelled by a mount option.
const MOUNT_OPTION_FOR_ONE_POD: KubeVersion = KubeVersion(28);
/// From this release, every claim is.
const MOUNT_OPTION_FOR_ALL: KubeVersion = KubeVersion(37);

/// The two ways in which a volume becomes one level's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labelling {
    /// The runtime changes each file on each start.
    FileByFile,
    /// The kubelet mounts it with `-o context`.
    MountOption,
}

/// How `volume` gets the label of `process`. `None` if it keeps its own, or if its storage is not known to have labels.
pub fn labelling(view: View<'_>, pod: &Pod, volume: &PodVolume<'_>, process: &Process) -> Option<Labelling> {
    let binding = volume.binding.as_deref().copied().unwrap_or_default();
    let (has_labels, takes_mount_option) = match volume.storage {
        Storage::InTree(plugin) => (plugin.kind == PluginKind::Disk, matches!(plugin.key, "iscsi" | "fc" | "rbd")),
        Storage::Csi(csi) => (
            csi.driver.traits.map_or(matches!(csi.fs_type, Some("ext3" | "ext4" | "xfs")), |t| t.se_linux_labels),
            csi.driver.object.is_some_and(|driver| driver.spec.se_linux_mount),
        ),
        _ => return None,
    };
    if !process.is_confined() || binding.mount_options().iter().any(|option| option.starts_with("context=")) {
        return None;
    }
    let since =
        if binding.access_modes() == ["ReadWriteOncePod"] { MOUNT_OPTION_FOR_ONE_POD } else { MOUNT_OPTION_FOR_ALL };
    let by_option = takes_mount_option
        && volume.binding.is_some()
        && view.kube_version >= since
        && process.level.is_some()
        && pod.spec.security_context.se_linux_change_policy.as_deref() != Some("Recursive");
    if by_option {
        Some(Labelling::MountOption)
    } else {
        (has_labels && !volume.read_only).then_some(Labelling::FileByFile)
    }
}
