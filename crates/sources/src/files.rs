//! The one way in which a renderer opens a repository's files: within the bounds, and as a fix would leave them.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use clearance_manifest::{Bounds, Input, deployed::shown, kustomization::Kustomization, limits::OBJECT_BYTES};

/// Links to folders can multiply a few files without end.
const MOST_ENTRIES: usize = 200_000;

#[derive(Clone, Debug, Default)]
pub struct Files {
    /// The texts that count in place of those on disk, by their real paths.
    pub revised: BTreeMap<PathBuf, String>,
    pub bounds: Bounds,
}

impl Files {
    /// For a chart or a base that was fetched to `path`, which may name nothing else.
    pub(crate) fn only(path: &Path) -> Self {
        Self { revised: BTreeMap::new(), bounds: Bounds::default().with_path(path) }
    }

    fn read<T: From<String>>(&self, path: &Path, from_disk: impl FnOnce(PathBuf) -> io::Result<T>) -> io::Result<T> {
        let real = self.bounds.resolve(path)?;
        if let Some(text) = self.revised.get(&real) {
            return Ok(text.clone().into());
        }
        let read = real.metadata().and_then(|found| match found.len() {
            // A pipe would block the run.
            _ if !found.is_file() => Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file")),
            ..=OBJECT_BYTES => from_disk(real),
            _ => Err(io::Error::other(format!("larger than the limit of {} MiB", OBJECT_BYTES >> 20))),
        });
        read.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", shown(path))))
    }

    pub fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read(path, fs::read)
    }

    pub fn text(&self, path: &Path) -> io::Result<String> {
        self.read(path, |real| Input::Path(real).text())
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.revised.contains_key(path) || path.exists()
    }

    pub(crate) fn kustomization_in(&self, folder: &Path) -> Option<Kustomization> {
        Kustomization::candidates(folder).find_map(|file| Kustomization::parse(&file, &self.text(&file).ok()?))
    }

    /// The files under `folder`, in order, less those that `ignore_file` names and the folders that are not `wanted`.
    pub(crate) fn under(
        &self,
        folder: &Path,
        ignore_file: &str,
        wanted: impl Fn(&Path) -> bool + Send + Sync + 'static,
    ) -> io::Result<Vec<PathBuf>> {
        self.bounds.resolve(folder)?;
        let (mut walk, mut files) = (ignore::WalkBuilder::new(folder), Vec::new());
        walk.standard_filters(false)
            .follow_links(true)
            .add_custom_ignore_filename(ignore_file)
            .sort_by_file_name(Ord::cmp);
        walk.filter_entry(move |entry| entry.file_name() != ".git" && wanted(entry.path()));
        for (count, entry) in walk.build().enumerate() {
            let entry = match entry {
                Err(error) if error.io_error().is_some_and(|error| error.kind() == io::ErrorKind::NotFound) => continue,
                entry => entry.map_err(io::Error::other)?,
            };
            if count > MOST_ENTRIES {
                return Err(io::Error::other(format!(
                    "{} holds more than the limit of {MOST_ENTRIES} files",
                    shown(folder)
                )));
            }
            if entry.path_is_symlink() {
                self.bounds.resolve(entry.path())?;
            }
            files.extend(entry.file_type().is_some_and(|kind| kind.is_file()).then(|| entry.into_path()));
        }
        Ok(files)
    }
}

/// `path` from `folder`, with slashes.
pub(crate) fn relative(path: &Path, folder: &Path) -> String {
    let way = pathdiff::diff_paths(path, folder).unwrap_or_else(|| path.into());
    way.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
