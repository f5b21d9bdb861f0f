//! The images that a cluster's pods name, and what they ask of each.

use std::collections::{BTreeMap, BTreeSet};

use clearance_model::{
    Text,
    image::{Image, NETWORK_FILES, Program, USUAL_ARCHITECTURE},
    pod::{Container, Pod, TOKEN_PATH},
};
use serde::Serialize;

/// The containers that run one image on one architecture.
#[derive(Default)]
pub(crate) struct Uses<'s>(Vec<(&'s Container, &'s ImageUser<'s>)>);

/// A pod as admission leaves it, with what other objects decide about its images.
pub struct ImageUser<'p> {
    pub pod: &'p Pod,
    /// That of its nodes, if it is known.
    pub architecture: Option<&'p str>,
    /// The programs that the scripts in its volumes name.
    pub interpreters: Vec<Text>,
}

/// By name, and then by architecture.
pub type Wanted<'s> = BTreeMap<&'s str, BTreeMap<&'s str, Uses<'s>>>;

/// The paths that the start gate will look at.
#[derive(Serialize)]
pub struct Questions {
    pub programs: Vec<Program>,
    pub folders: BTreeSet<Text>,
}

pub fn all<'s>(users: &'s [ImageUser<'s>]) -> Wanted<'s> {
    let mut wanted = Wanted::new();
    for user in users.iter().filter(|user| !user.pod.is_windows()) {
        let architecture = user.architecture.unwrap_or(USUAL_ARCHITECTURE);
        for (_, container) in user.pod.containers().filter(|(_, container)| !container.image.is_empty()) {
            wanted.entry(&container.image).or_default().entry(architecture).or_default().0.push((container, user));
        }
    }
    wanted
}

impl Uses<'_> {
    pub fn questions(&self, image: &Image) -> Questions {
        let own = Program::new(image, &[], &[], "", "");
        let programs = self.0.iter().flat_map(|(container, user)| {
            let first = Program::of(user.pod, container, image);
            let interpreters =
                user.interpreters.iter().map(|word| Program { words: vec![word.clone()], ..first.clone() });
            interpreters.chain([first.clone()]).collect::<Vec<_>>()
        });
        let mounts = self.0.iter().flat_map(|(container, user)| {
            let paths = container.volume_mounts.iter().map(|mount| mount.mount_path.as_str());
            paths.chain([user.pod.launches.of(&container.name).termination_path()])
        });
        let given = NETWORK_FILES.into_iter().chain([TOKEN_PATH]);
        Questions {
            programs: programs.chain([own]).collect::<BTreeSet<_>>().into_iter().collect(),
            folders: mounts.chain(given).map(Text::from).chain(image.volumes.iter().cloned()).collect(),
        }
    }
}
