//! The images that `--images` names.

mod bundle;
mod listing;

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use clearance_manifest::{Bounds, ReadError};
use clearance_model::image::Image;
use foldhash::HashMap;
use itertools::Itertools;

use self::{bundle::Bundle, listing::Listed};
use crate::{facts, reference::Reference, wanted::Uses};

const ARCHIVE_ENDINGS: [&str; 6] = [".tar", ".tar.gz", ".tgz", ".tar.zst", ".oci", ".oci-archive"];
/// As deep as a folder for each part of a name goes.
const DEEPEST: usize = 5;

enum Held {
    Bundled(PathBuf, Arc<Bundle>, Listed),
    Recorded(Vec<Image>),
}

/// Images by [`Reference::key`]. A later path replaces an earlier one's namesake.
pub(crate) struct LocalImages {
    images: HashMap<String, Held>,
    bounds: Bounds,
}

/// An entry of `--images`: the name that it gives its image, and the path.
pub fn name_and_path(entry: &Path) -> (Option<&str>, &Path) {
    let named = entry.to_str().filter(|_| !entry.exists()).and_then(|text| text.split_once('='));
    named.map_or((None, entry), |(name, path)| (Some(name), Path::new(path)))
}

fn failure(path: &Path, error: impl ToString) -> ReadError {
    ReadError { file: path.display().to_string(), line: None, message: error.to_string() }
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    endings.iter().any(|ending| path.to_string_lossy().to_lowercase().ends_with(ending))
}

impl LocalImages {
    pub fn new(bounds: Bounds) -> Self {
        Self { images: HashMap::default(), bounds }
    }

    /// `path` may be `NAME=PATH`, for a layout or archive that does not name its image in full.
    pub fn add(&mut self, path: &Path, errors: &mut Vec<ReadError>) {
        let (name, path) = name_and_path(path);
        let name = name.and_then(Reference::parse);
        if has_ending(path, &[".json", ".yaml", ".yml"]) {
            errors.extend(self.add_facts(path).err());
        } else if self.add_all(path, name.as_ref(), 0, errors) == 0 {
            errors.push(failure(path, "it holds no OCI layout, archive or file of image facts"));
        }
    }

    /// Returns how many layouts, archives and files it tried.
    fn add_all(&mut self, path: &Path, name: Option<&Reference>, depth: usize, errors: &mut Vec<ReadError>) -> usize {
        if let Err(error) = self.bounds.resolve(path) {
            errors.push(failure(path, error));
            return 1;
        }
        let as_folder = Bundle::Folder(path.into(), self.bounds.clone());
        let bundle = match () {
            () if listing::is_bundle(&as_folder) => Ok(as_folder),
            () if path.is_dir() => {
                match fs::read_dir(path).and_then(|all| all.map_ok(|one| one.path()).collect::<io::Result<Vec<_>>>()) {
                    Ok(inside) => {
                        return inside
                            .iter()
                            .sorted()
                            .filter(|_| depth < DEEPEST)
                            .map(|one| self.add_all(one, name, depth + 1, errors))
                            .sum();
                    }
                    Err(error) => Err(error),
                }
            }
            () if depth == 0 || has_ending(path, &ARCHIVE_ENDINGS) => Bundle::of_archive(path),
            () => return usize::from(has_ending(path, &[".json"]) && self.add_facts(path).is_ok()),
        };
        match bundle.and_then(|bundle| Ok((listing::list(&bundle, name)?, Arc::new(bundle)))) {
            Ok((all, bundle)) => self
                .images
                .extend(all.into_iter().map(|(key, one)| (key, Held::Bundled(path.into(), bundle.clone(), one)))),
            Err(error) => errors.push(failure(path, error)),
        }
        1
    }

    fn add_facts(&mut self, path: &Path) -> Result<(), ReadError> {
        self.bounds.resolve(path).map_err(|error| failure(path, error))?;
        let recorded = facts::read(path)?.images.into_iter();
        self.images.extend(recorded.map(|(name, builds)| {
            (Reference::parse(&name).map_or(name.into(), |name| name.key()), Held::Recorded(builds))
        }));
        Ok(())
    }

    pub(crate) fn has_layers(&self) -> bool {
        self.images.values().any(|held| matches!(held, Held::Bundled(..)))
    }

    /// `None` if no path holds it.
    pub fn read(&self, name: &Reference, architecture: &str, uses: &Uses<'_>) -> Option<Result<Image, ReadError>> {
        match self.images.get(&name.key())? {
            Held::Recorded(builds) => builds.iter().find(|image| image.is_for(architecture)).cloned().map(Ok),
            Held::Bundled(path, bundle, listed) => {
                let image = listed.read(bundle, architecture, uses);
                Some(image.map_err(|error| failure(path, format!("{}: {error}", name.key()))))
            }
        }
    }
}
