//! What a container's start turns on, and no input shows.

use clearance_model::{
    data::drivers::Driver,
    pod::{Container, ContainerSlot},
    volume::VolumeSource,
};
use foldhash::HashSet;

use super::site::PodOnNode;
use crate::{
    data,
    ownership::{self, Storage},
};

pub(super) fn all(site: PodOnNode<'_>, slot: ContainerSlot, container: &Container) -> Vec<String> {
    let PodOnNode { view, workload, pod, .. } = site;
    let references =
        data::references(workload, pod).into_iter().filter(|one| one.container().is_none_or(|own| own == slot));
    let mut all: Vec<_> = references.filter_map(|one| data::assumption(view, workload, &one)).collect();
    let is_own = |source: &VolumeSource| {
        matches!(source, VolumeSource::EmptyDir | VolumeSource::ConfigMap(_) | VolumeSource::Secret(_))
    };
    if !workload.claim_templates.is_empty() || !pod.spec.volumes.iter().all(|volume| is_own(&volume.source)) {
        let mounted: HashSet<_> = ownership::mounts(pod).map(|entry| entry.mount.name.as_str()).collect();
        let volumes =
            ownership::volumes(view, workload, pod).into_iter().filter(|volume| mounted.contains(volume.name));
        all.extend(volumes.filter_map(|volume| match volume.storage {
            Storage::HostPath(host) if !host.r#type.is_empty() && host.r#type != "DirectoryOrCreate" => {
                Some(format!("assumed: the node's `{}` passes the check for `type: {}`", host.path, host.r#type))
            }
            storage => {
                storage.driver().filter(|driver| !driver.is_configured && Driver::shipped(driver.name).is_none()).map(
                    |driver| {
                        format!(
                            "assumed: `{}` is on the node, and mounts volume `{}` as a folder",
                            driver.name, volume.name
                        )
                    },
                )
            }
        }));
    }
    let (own, shared) = (&container.security_context, &pod.spec.security_context);
    let profiles = [
        ("seccomp", own.seccomp_profile.as_ref().or(shared.seccomp_profile.as_ref())),
        ("AppArmor", own.app_armor_profile.as_ref().or(shared.app_armor_profile.as_ref())),
    ];
    all.extend(profiles.into_iter().filter_map(|(kind, profile)| {
        Some(format!("assumed: the node has the `Localhost` {kind} profile `{}`", profile?.localhost_profile.as_ref()?))
    }));
    all.extend(
        pod.spec
            .runtime_class_name
            .iter()
            .map(|name| format!("assumed: the node has the handler of RuntimeClass `{name}`")),
    );
    all
}
