//! One file system of a container: its image, a volume, or one that the runtime makes.

use std::collections::BTreeMap;

use clearance_model::image::{EntryKind, ImageEntry, ImageFiles};

/// What is at a path. No link on the way to it is followed.
#[derive(Clone, Copy, Debug)]
pub(in crate::start) enum Lookup<'f> {
    Found(&'f ImageEntry),
    Absent,
    Unknown,
}

/// Paths in it start with a slash, and its root is the empty path.
#[derive(Clone, Debug, Default)]
pub(in crate::start) struct FileSystem<'a> {
    pub image: Option<&'a ImageFiles>,
    /// What lies over the image. A folder among them has nothing else in it, except for the root.
    pub entries: BTreeMap<String, ImageEntry>,
    /// The root may hold more than is known.
    pub is_open: bool,
    /// Nothing can be made in it, as in `/proc`.
    pub is_of_kernel: bool,
    /// Its files are the keys of ConfigMaps and Secrets, and nobody may execute any of them.
    pub is_all_data: bool,
    pub has_secret: bool,
}

/// A file whose content is not known. The kernel's files, devices and sockets are of the same kind.
pub(super) fn opaque_file(mode: u16) -> ImageEntry {
    ImageEntry { kind: EntryKind::Special, mode, ..ImageEntry::default() }
}

pub(super) fn new_folder(mode: u16) -> ImageEntry {
    ImageEntry { mode, empty: true, ..ImageEntry::IMPLIED_FOLDER }
}

impl FileSystem<'_> {
    pub fn with_root(root: Option<ImageEntry>, is_open: bool) -> Self {
        Self { entries: root.map(|root| (String::new(), root)).into_iter().collect(), is_open, ..Self::default() }
    }

    pub fn get(&self, path: &str) -> Lookup<'_> {
        static ROOT: ImageEntry = ImageEntry::IMPLIED_FOLDER;
        if let Some(entry) = self.entries.get(path) {
            return Lookup::Found(entry);
        }
        let parents = || path.match_indices('/').skip(1).map(|(at, _)| &path[..at]);
        match self.image {
            _ if parents().any(|parent| self.entries.contains_key(parent)) => Lookup::Absent,
            Some(files) if path.is_empty() => Lookup::Found(files.entries.get("/").unwrap_or(&ROOT)),
            Some(files) => match files.entries.get(path) {
                Some(entry) => Lookup::Found(entry),
                None if files.is_whole || files.absent.contains(path) => Lookup::Absent,
                None => Lookup::Unknown,
            },
            None if self.is_open => Lookup::Unknown,
            None => Lookup::Absent,
        }
    }

    /// Adds `entry` and the folders above it, unless one of those is a file.
    pub fn make(&mut self, path: &str, entry: ImageEntry, folder_mode: u16) -> Option<()> {
        for parent in path.match_indices('/').skip(1).map(|(at, _)| &path[..at]) {
            match self.get(parent) {
                Lookup::Found(found) if found.kind != EntryKind::Folder => return None,
                Lookup::Unknown if self.image.is_some() => {}
                Lookup::Found(_) => {}
                _ => _ = self.entries.insert(parent.into(), new_folder(folder_mode)),
            }
        }
        self.entries.insert(path.into(), entry);
        Some(())
    }
}
