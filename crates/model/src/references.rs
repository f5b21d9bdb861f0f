//! The ConfigMaps, Secrets and claims that a pod names.

use std::cell::LazyCell;

use foldhash::HashSet;

use crate::{
    data_source::{DataFiles, DataSource, DataVariable, DataVolume},
    pod::{ContainerSlot, Pod},
    route,
    route::Route,
    volume::VolumeSource,
};

pub const CLAIM: &str = "PersistentVolumeClaim";

/// One mention of another object in the pod's namespace.
#[derive(Clone, Copy, Debug)]
pub struct Reference<'p> {
    pub kind: &'static str,
    pub name: &'p str,
    pub purpose: ReferencePurpose<'p>,
}

#[derive(Clone, Copy, Debug)]
pub enum ReferencePurpose<'p> {
    Variable(ContainerSlot, &'p DataVariable),
    Files(&'p DataVolume, &'p DataFiles),
    /// With the position of its volume.
    Claim(usize),
}

/// Those without which the pod cannot start. The kubelet passes over a volume that nothing mounts.
pub fn required(pod: &Pod) -> Vec<Reference<'_>> {
    fn of_data<'p>(source: &'p DataSource, purpose: ReferencePurpose<'p>) -> Option<Reference<'p>> {
        (!source.is_optional).then(|| Reference { kind: source.kind.name(), name: &source.name, purpose })
    }
    let mut found = Vec::new();
    for (index, volume) in pod.spec.volumes.iter().enumerate() {
        if let VolumeSource::Claim(claim) = &volume.source {
            found.push(Reference { kind: CLAIM, name: &claim.claim_name, purpose: ReferencePurpose::Claim(index) });
        }
    }
    let mounts = pod.containers().flat_map(|(_, container)| &container.volume_mounts);
    let mounted = LazyCell::new(|| mounts.map(|mount| &mount.name).collect::<HashSet<_>>());
    let is_mounted =
        |volume: &&DataVolume| pod.spec.volumes.get(volume.index).is_some_and(|own| mounted.contains(&own.name));
    for volume in pod.launches.volumes.iter().filter(is_mounted) {
        let parts = volume.parts.iter();
        found.extend(parts.filter_map(|part| of_data(part.source.as_ref()?, ReferencePurpose::Files(volume, part))));
    }
    for (slot, container) in pod.containers() {
        let variables = pod.launches.of(&container.name).variables.iter();
        found.extend(variables.filter_map(|one| of_data(&one.source, ReferencePurpose::Variable(slot, one))));
    }
    found
}

impl<'p> Reference<'p> {
    /// From the pod to the name.
    pub fn route(&self) -> Route {
        match self.purpose {
            ReferencePurpose::Variable(slot, variable) => slot.route().join(&variable.route()).to("name"),
            ReferencePurpose::Files(volume, part) => volume.route_of(part).to(part.name_field()),
            ReferencePurpose::Claim(index) => route!["spec", "volumes", index, "persistentVolumeClaim", "claimName"],
        }
    }

    /// The keys that must be there.
    pub fn keys(&self) -> impl Iterator<Item = &'p str> + use<'p> {
        let (own, items) = match self.purpose {
            ReferencePurpose::Variable(_, variable) => (variable.key.as_deref(), &[][..]),
            ReferencePurpose::Files(_, part) => (None, &part.items[..]),
            ReferencePurpose::Claim(_) => (None, &[][..]),
        };
        own.into_iter().chain(items.iter().map(|item| item.key.as_str()))
    }

    /// From the pod to the one at `position` of those.
    pub fn key_route(&self, position: usize) -> Route {
        match self.purpose {
            ReferencePurpose::Variable(slot, variable) => slot.route().join(&variable.route()).to("key"),
            ReferencePurpose::Files(volume, part) => volume.route_of(part).to("items").to(position).to("key"),
            ReferencePurpose::Claim(_) => self.route(),
        }
    }

    /// The container whose variable it is. A volume holds up the whole pod.
    pub fn container(&self) -> Option<ContainerSlot> {
        if let ReferencePurpose::Variable(slot, _) = self.purpose { Some(slot) } else { None }
    }
}
