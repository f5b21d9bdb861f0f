//! The files of the repository that a build reads.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use clearance_manifest::{
    kustomization::{Kustomization, PathRole},
    objects_in,
};

use crate::Files;

#[derive(Clone, Debug, Default)]
pub struct KustomizeTree {
    /// The kustomizations' own files.
    pub kustomizations: BTreeSet<PathBuf>,
    /// Those of them that are no Components, and the files of whole objects that they name.
    pub bases: BTreeSet<PathBuf>,
    /// Every file, less those of charts.
    pub files: BTreeSet<PathBuf>,
    /// The files that can change an object: patches, values and the kustomizations, the outermost last.
    pub layers: Vec<PathBuf>,
    /// Some kustomization copies fields from one object to another.
    pub(crate) copies_fields: bool,
}

impl KustomizeTree {
    /// From these files and folders.
    pub(crate) fn of<'p>(resources: impl IntoIterator<Item = &'p PathBuf>, disk: &Files) -> Self {
        let mut tree = Self::default();
        resources.into_iter().for_each(|resource| tree.add(resource, true, disk));
        tree
    }

    pub(crate) fn without(&self, is_unwanted: impl Fn(&Path) -> bool) -> Self {
        let mut tree = self.clone();
        [&mut tree.kustomizations, &mut tree.bases, &mut tree.files]
            .into_iter()
            .for_each(|files| files.retain(|file| !is_unwanted(file)));
        tree.layers.retain(|file| !is_unwanted(file));
        tree
    }

    fn add(&mut self, path: &Path, is_base: bool, disk: &Files) {
        let Some(own) = disk.kustomization_in(path) else {
            if !path.is_dir() && disk.bounds.resolve(path).is_ok() {
                self.bases.extend(is_base.then(|| path.into()));
                self.files.insert(path.into());
            }
            return;
        };
        if !self.kustomizations.insert(own.file.clone()) {
            return;
        }
        let is_base = is_base && !own.is_component();
        self.bases.extend(is_base.then(|| own.file.clone()));
        self.copies_fields |= ["replacements", "vars", "transformers"].iter().any(|key| own.fields.get(key).is_some());
        self.add_named(&own, own.paths(), is_base, disk);
        self.files.insert(own.file.clone());
        self.layers.push(own.file);
    }

    fn add_named(&mut self, own: &Kustomization, paths: Vec<(PathRole, PathBuf)>, is_base: bool, disk: &Files) {
        for (role, path) in paths {
            self.add(&path, is_base && role == PathRole::Resource, disk);
            match role {
                PathRole::Plugin => {
                    let plugins = objects_in(&disk.text(&path).unwrap_or_default());
                    self.add_named(
                        own,
                        plugins.into_iter().flat_map(|one| own.paths_of_plugin(one)).collect(),
                        false,
                        disk,
                    );
                }
                PathRole::MergePatch | PathRole::Patch | PathRole::Content { is_secret: false }
                    if self.files.contains(&path) =>
                {
                    self.layers.push(path);
                }
                _ => {}
            }
        }
    }
}
