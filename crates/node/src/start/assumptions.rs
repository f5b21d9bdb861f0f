//! What a container's start turns on, and no input shows.

use clearance_model::{
    data::drivers::Driver,
    pod::{Container, ContainerSlot},
    references::ReferencePurpose,
    volume::VolumeSource,
};
use foldhash::HashMap;

use super::site::PodOnNode;
use crate::{
    data,
    ownership::{self, PodVolume, Storage},
};

/// What a pod takes for granted, by the names of its volumes and the places of its containers.
#[derive(Debug, Default)]
pub(super) struct Assumptions<'a> {
    of_volumes: HashMap<&'a str, Vec<String>>,
    of_variables: HashMap<(&'static str, usize), Vec<String>>,
}

impl<'a> Assumptions<'a> {
    pub fn new(PodOnNode { view, workload, pod, .. }: PodOnNode<'a>) -> Self {
        let mut all = Self::default();
        for reference in data::references(workload, pod) {
            let list = match reference.purpose {
                ReferencePurpose::Variable(slot, _) => all.of_variables.entry((slot.list, slot.index)).or_default(),
                ReferencePurpose::Files(volume, _) => {
                    all.of_volumes.entry(&pod.spec.volumes[volume.index].name).or_default()
                }
                ReferencePurpose::Claim(index) => all.of_volumes.entry(&pod.spec.volumes[index].name).or_default(),
            };
            list.extend(data::assumption(view, workload, &reference));
        }
        let is_own = |source: &VolumeSource| {
            matches!(source, VolumeSource::EmptyDir | VolumeSource::ConfigMap(_) | VolumeSource::Secret(_))
        };
        if !workload.claim_templates.is_empty() || !pod.spec.volumes.iter().all(|volume| is_own(&volume.source)) {
            for volume in ownership::volumes(view, workload, pod) {
                all.of_volumes.entry(volume.name).or_default().extend(of_storage(&volume));
            }
        }
        all
    }

    pub fn of(&self, PodOnNode { pod, .. }: PodOnNode<'_>, slot: ContainerSlot, container: &Container) -> Vec<String> {
        let of_mounts = container.volume_mounts.iter().filter_map(|mount| self.of_volumes.get(mount.name.as_str()));
        let mut all: Vec<_> =
            self.of_variables.get(&(slot.list, slot.index)).into_iter().chain(of_mounts).flatten().cloned().collect();
        let (own, shared) = (&container.security_context, &pod.spec.security_context);
        let profiles = [
            ("seccomp", own.seccomp_profile.as_ref().or(shared.seccomp_profile.as_ref())),
            ("AppArmor", own.app_armor_profile.as_ref().or(shared.app_armor_profile.as_ref())),
        ];
        all.extend(profiles.into_iter().filter_map(|(kind, profile)| {
            Some(format!(
                "assumed: the node has the `Localhost` {kind} profile `{}`",
                profile?.localhost_profile.as_ref()?
            ))
        }));
        let class = pod.spec.runtime_class_name.iter();
        all.extend(class.map(|name| format!("assumed: the node has the handler of RuntimeClass `{name}`")));
        all
    }
}

fn of_storage(volume: &PodVolume<'_>) -> Option<String> {
    match volume.storage {
        Storage::HostPath(host) if !host.r#type.is_empty() && host.r#type != "DirectoryOrCreate" => {
            Some(format!("assumed: the node's `{}` passes the check for `type: {}`", host.path, host.r#type))
        }
        storage => {
            let driver =
                storage.driver().filter(|driver| !driver.is_configured && Driver::shipped(driver.name).is_none())?;
            Some(format!("assumed: `{}` is on the node, and mounts volume `{}` as a folder", driver.name, volume.name))
        }
    }
}
