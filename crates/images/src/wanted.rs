//! The images that a cluster's pods name, and what they ask of each.

use std::collections::{BTreeMap, BTreeSet};

use clearance_model::{
    Text,
    image::{Image, Program, USUAL_ARCHITECTURE},
    pod::{Container, Pod},
};
use serde::Serialize;

/// The containers that run one image on one architecture.
#[derive(Default)]
pub(crate) struct Uses<'s>(Vec<(&'s Container, &'s Pod)>);

/// By name, and then by architecture.
pub type Wanted<'s> = BTreeMap<&'s str, BTreeMap<&'s str, Uses<'s>>>;

/// The paths that the start gate will look at.
#[derive(Serialize)]
pub struct Questions {
    pub programs: Vec<Program>,
    pub folders: BTreeSet<Text>,
}

pub fn all<'s>(pods: impl Iterator<Item = &'s Pod>) -> Wanted<'s> {
    let mut wanted = Wanted::new();
    for pod in pods.filter(|pod| !pod.is_windows()) {
        let architecture = pod.launches.architecture.as_deref().unwrap_or(USUAL_ARCHITECTURE);
        for (_, container) in pod.containers().filter(|(_, container)| !container.image.is_empty()) {
            wanted.entry(&container.image).or_default().entry(architecture).or_default().0.push((container, pod));
        }
    }
    wanted
}

impl Uses<'_> {
    pub fn questions(&self, image: &Image) -> Questions {
        let own = Program::new(image, &[], &[], "", "");
        let programs = self.0.iter().map(|(container, pod)| Program::of(pod, container, image));
        let mounts = self.0.iter().flat_map(|(container, _)| &container.volume_mounts).map(|mount| &mount.mount_path);
        Questions {
            programs: programs.chain([own]).collect::<BTreeSet<_>>().into_iter().collect(),
            folders: mounts.chain(&image.volumes).cloned().collect(),
        }
    }
}
