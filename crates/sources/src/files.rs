//! The files on disk, as a fix would leave them.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use clearance_manifest::{Input, deployed::Kustomization};

/// The texts that count in place of those on disk, by their real paths.
#[derive(Clone, Debug, Default)]
pub struct Files(pub BTreeMap<PathBuf, String>);

impl Files {
    pub fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.0.get(path).map_or_else(|| fs::read(path), |text| Ok(text.clone().into()))
    }

    pub fn text(&self, path: &Path) -> io::Result<String> {
        self.0.get(path).cloned().map_or_else(|| Input::Path(path.into()).text(), Ok)
    }

    pub fn exists(&self, path: &Path) -> bool {
        self.0.contains_key(path) || path.exists()
    }

    pub(crate) fn kustomization_in(&self, folder: &Path) -> Option<Kustomization> {
        Kustomization::in_folder(folder, |file| self.text(file).ok())
    }
}

/// Writes a file of a temporary copy.
pub(crate) fn place(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes)
}

/// Makes a symbolic link in a temporary copy.
pub(crate) fn link(path: &Path, target: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    return if target.is_dir() { std::os::windows::fs::symlink_dir(target, path) } else { fs::hard_link(target, path) };
}

/// The files under `folder`, in order, less those that `ignore_file` names and the folders that are not `wanted`.
pub(crate) fn under(
    folder: &Path,
    ignore_file: &str,
    wanted: impl Fn(&Path) -> bool + Send + Sync + 'static,
) -> Vec<PathBuf> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).follow_links(true).add_custom_ignore_filename(ignore_file).sort_by_file_name(Ord::cmp);
    walk.filter_entry(move |entry| entry.file_name() != ".git" && wanted(entry.path()));
    let files = walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    files.map(ignore::DirEntry::into_path).collect()
}

/// `path` from `folder`, with slashes.
pub(crate) fn relative(path: &Path, folder: &Path) -> String {
    let way = pathdiff::diff_paths(path, folder).unwrap_or_else(|| path.into());
    way.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
