//! How a persistent volume gets a pod's label.

use clearance_cluster::{Runtime, View};
use clearance_model::{
    data::{
        drivers::PluginKind,
        volume_features::{LABEL_CHANGE_POLICY, LABEL_OPTION_FOR_ALL, LABEL_OPTION_FOR_ONE_POD},
    },
    pod::{Container, Pod},
    security_context::SeLinuxOptions,
    selinux::UNCONFINED,
};

use super::ProcessLabel;
use crate::ownership::{PodVolume, Storage};

/// The two ways in which a volume becomes one level's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labelling {
    /// The runtime changes each file on each start.
    FileByFile,
    /// The kubelet mounts it with `-o context`.
    MountOption,
}

/// How `volume` gets the label of `container`. `None` if it keeps its own, or if its storage is not known to have labels.
pub fn labelling(view: View<'_>, pod: &Pod, container: &Container, volume: &PodVolume<'_>) -> Option<Labelling> {
    let binding = volume.binding.as_deref().copied().unwrap_or_default();
    let (has_labels, takes_mount_option) = match volume.storage {
        Storage::InTree(plugin) => (plugin.kind == PluginKind::Disk, matches!(plugin.key, "iscsi" | "fc" | "rbd")),
        Storage::Csi(csi) => (
            csi.driver.traits.map_or(matches!(csi.fs_type, Some("ext3" | "ext4" | "xfs")), |t| t.se_linux_labels),
            csi.driver.has_selinux_mount(view),
        ),
        _ => return None,
    };
    if binding.mount_options().iter().any(|option| option.starts_with("context=")) {
        return None;
    }
    let is_one_pod = binding.access_modes() == ["ReadWriteOncePod"];
    let by_option = takes_mount_option
        && volume.binding.is_some()
        && view.has(LABEL_OPTION_FOR_ONE_POD)
        && (is_one_pod || view.has(LABEL_OPTION_FOR_ALL))
        && asks_for_mount_option(view, pod, container);
    // CRI-O spares a container that names this type, and up to 1.32 one with these namespaces. `privileged` is not.
    let names_type = ProcessLabel::named_type(pod, container).is_some_and(|name| name == UNCONFINED);
    let shares_host = (pod.spec.host_pid || pod.spec.host_ipc) && view.kube_version.0 <= 32;
    let is_spared = view.runtime() == Runtime::CriO && (names_type || shares_host);
    if by_option {
        Some(Labelling::MountOption)
    } else {
        (has_labels && !volume.read_only && !is_spared).then_some(Labelling::FileByFile)
    }
}

/// To the kubelet, a container's options replace all of the pod's, and any one of them makes a label.
fn asks_for_mount_option(view: View<'_>, pod: &Pod, container: &Container) -> bool {
    let context = &pod.spec.security_context;
    let options = container.security_context.se_linux_options.as_deref().or(context.se_linux_options.as_deref());
    let opts_out = context.se_linux_change_policy.as_deref() == Some("Recursive") && view.has(LABEL_CHANGE_POLICY);
    options.is_some_and(|options| *options != SeLinuxOptions::default()) && !opts_out
}
