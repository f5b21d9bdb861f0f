//! The parts of an image that volumes hide.

use clearance_model::{
    image::{ImageFiles, PathWalk},
    pod::{Container, Pod},
    volume::VolumeSource,
};
use foldhash::HashMap;

/// A pod's volumes by name, each with the number of containers' mounts that may write to it.
pub(super) struct VolumesByName<'a>(HashMap<&'a str, (&'a VolumeSource, usize)>);

impl<'a> VolumesByName<'a> {
    pub fn new(pod: &'a Pod) -> Self {
        let mut all: HashMap<_, _> = pod.spec.volumes.iter().map(|one| (one.name.as_str(), (&one.source, 0))).collect();
        for mount in pod.containers().flat_map(|(_, one)| &one.volume_mounts).filter(|mount| !mount.read_only) {
            all.entry(&mount.name).and_modify(|(_, writers)| *writers += 1);
        }
        Self(all)
    }
}

/// A mount, as a process meets it.
#[derive(Clone, Copy, Debug)]
pub(super) struct CoveringMount {
    /// In the container's `volumeMounts`.
    pub index: usize,
    /// Nothing can have put a file there before the container starts.
    pub is_empty: bool,
    /// Its files are a ConfigMap's or a Secret's, and nobody may execute them.
    pub(crate) is_data: bool,
    pub writable: Option<bool>,
}

/// One container's mounts, by the paths that they land on.
pub(super) struct Mounts(HashMap<String, CoveringMount>);

impl Mounts {
    pub fn new(
        volumes: &VolumesByName<'_>,
        container: &Container,
        files: &ImageFiles,
        may_execute_from: impl Fn(&str) -> bool,
    ) -> Self {
        let covers = container.volume_mounts.iter().enumerate().map(|(index, mount)| {
            let (source, writers) = volumes.0.get(mount.name.as_str()).copied().unzip();
            let writable = match source {
                _ if mount.read_only => Some(false),
                Some(VolumeSource::EmptyDir) => Some(true),
                Some(
                    VolumeSource::ConfigMap(_)
                    | VolumeSource::Secret(_)
                    | VolumeSource::Projected(_)
                    | VolumeSource::DownwardApi
                    | VolumeSource::Image,
                ) => Some(false),
                _ => None,
            };
            let is_empty = source == Some(&VolumeSource::EmptyDir) && writers == Some(usize::from(!mount.read_only));
            let is_data = matches!(source, Some(VolumeSource::ConfigMap(_) | VolumeSource::Secret(_)))
                && !may_execute_from(&mount.name);
            (files.walk(&mount.mount_path).path, CoveringMount { index, is_empty, is_data, writable })
        });
        Self(covers.collect())
    }

    /// The mount that a walk leads into, with its path.
    pub fn covering<'w>(&self, walk: &'w PathWalk<'_>) -> Option<(&'w str, CoveringMount)> {
        let links = walk.steps.iter().filter(|(_, entry)| !entry.target.is_empty()).map(|(path, _)| *path);
        links.chain([walk.path.as_str()]).find_map(|path| {
            let mut ancestors = std::iter::successors(Some(path), |path| path.rsplit_once('/').map(|(up, _)| up));
            ancestors.find_map(|path| Some((path, *self.0.get(path)?)))
        })
    }
}
