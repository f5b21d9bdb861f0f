//! All the files that a build reads.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use clearance_manifest::deployed::ChartEntry;

use crate::{Files, files};

#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// The kustomizations' own files.
    pub kustomizations: BTreeSet<PathBuf>,
    /// Those of them that are no Components, and the files of whole objects that they name.
    pub bases: BTreeSet<PathBuf>,
    /// Every file, less those of charts.
    pub files: BTreeSet<PathBuf>,
    /// The files that can change an object: patches, values and the kustomizations, the outermost last.
    pub layers: Vec<PathBuf>,
    pub(crate) charts: Vec<ChartEntry>,
    pub(crate) remotes: Vec<String>,
    pub(crate) links: BTreeSet<PathBuf>,
}

impl Tree {
    /// From these files and folders.
    pub(crate) fn of<'p>(resources: impl IntoIterator<Item = &'p PathBuf>, disk: &Files) -> Self {
        let mut tree = Self::default();
        resources.into_iter().for_each(|resource| tree.add(resource, true, disk));
        tree
    }

    fn add(&mut self, path: &Path, is_base: bool, disk: &Files) {
        let Some(own) = disk.kustomization_in(path) else {
            if !path.is_dir() {
                self.bases.extend(is_base.then(|| path.into()));
                self.files.insert(path.into());
            }
            return;
        };
        if !self.kustomizations.insert(own.file.clone()) {
            return;
        }
        let is_base = is_base && !own.is_component;
        self.bases.extend(is_base.then(|| own.file.clone()));
        own.resources.iter().for_each(|resource| self.add(resource, is_base, disk));
        own.plugins.iter().for_each(|plugin| self.add(plugin, false, disk));
        // A plugin's configuration names files in ways of its own.
        let beside = own.plugins.iter().filter_map(|plugin| plugin.parent().filter(|_| plugin.is_file()));
        self.files.extend(beside.flat_map(|folder| files::under(folder, "", |inner| !inner.is_dir())));
        self.files.extend(own.patches.iter().chain(&own.data).chain([&own.file]).cloned());
        self.layers.extend(own.patches.into_iter().chain([own.file]));
        self.charts.extend(own.charts);
        self.remotes.extend(own.remotes);
        self.links.extend(own.links);
    }
}
