//! Reads the owners and modes of a tree on all cores.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use clearance_node::ownership::entry::WalkedKind;
use rayon::prelude::*;
use rustix::{
    fd::OwnedFd,
    fs::{AtFlags, Dir, Mode},
    io::Errno,
};

use super::{DIRECTORY_FLAGS, Status, display_path, open_directory};

/// A tree as it was read.
#[derive(Debug)]
pub struct FileTree {
    /// Absolute, and without symbolic links.
    pub root: PathBuf,
    pub root_status: Status,
    /// What could not be read, and why.
    pub unreadable: Vec<(String, io::Error)>,
    listings: Vec<FolderListing>,
}

/// One directory. Its names share a buffer, so that a million entries take some 50 MB.
#[derive(Debug)]
struct FolderListing {
    /// From the root, with a trailing slash; empty for the root.
    folder: Box<[u8]>,
    /// Sorted, each ended by a zero byte.
    names: Box<[u8]>,
    statuses: Box<[Status]>,
}

/// One entry of a tree.
#[derive(Clone, Copy, Debug)]
pub struct TreeEntry<'t> {
    /// From the root, with a trailing slash; empty in the root.
    pub folder: &'t [u8],
    /// `.` for the root itself.
    pub name: &'t [u8],
    pub status: Status,
}

impl TreeEntry<'_> {
    /// The path from the root, as text.
    pub fn path(&self) -> String {
        [display_path(self.folder), display_path(self.name)].concat()
    }
}

#[derive(Default)]
struct ScannedFolder {
    listings: Mutex<Vec<FolderListing>>,
    unreadable: Mutex<Vec<(String, io::Error)>>,
}

impl ScannedFolder {
    /// An entry that has gone since it was listed is no failure.
    fn fail(&self, path: &[u8], error: Errno) {
        if error != Errno::NOENT {
            let path = if path.is_empty() { ".".into() } else { display_path(path).into_owned() };
            self.unreadable.lock().unwrap_or_else(PoisonError::into_inner).push((path, error.into()));
        }
    }

    fn visit<'s>(&'s self, scope: &rayon::Scope<'s>, directory: OwnedFd, folder: Box<[u8]>) {
        let buffer = match read_names(&directory) {
            Ok(buffer) if buffer.is_empty() => return,
            Ok(buffer) => buffer,
            Err(error) => return self.fail(&folder, error),
        };
        let mut listed: Vec<_> = buffer.split(|byte| *byte == 0).filter(|name| !name.is_empty()).collect();
        let status = |name: &&[u8]| {
            let stat = rustix::fs::statat(&directory, *name, AtFlags::SYMLINK_NOFOLLOW);
            stat.map(|stat| Status::of(&stat)).map_err(|error| self.fail(&[&folder, *name].concat(), error)).ok()
        };
        listed.par_sort_unstable();
        let found: Vec<_> = listed.par_iter().with_min_len(2048).map(status).collect();

        let directory = Arc::new(directory);
        let (mut names, mut statuses) = (Vec::with_capacity(buffer.len()), Vec::with_capacity(found.len()));
        for (name, status) in listed.into_iter().zip(found).filter_map(|(name, status)| Some((name, status?))) {
            names.extend_from_slice(name);
            names.push(0);
            statuses.push(status);
            if status.kind() == WalkedKind::Directory {
                let (parent, start, path) = (directory.clone(), folder.len(), [&folder, name, b"/"].concat());
                scope.spawn(move |scope| match open_directory(&parent, &path[start..path.len() - 1]) {
                    Ok(child) => {
                        drop(parent);
                        self.visit(scope, child, path.into());
                    }
                    Err(error) => self.fail(&path, error),
                });
            }
        }
        let listing = FolderListing { folder, names: names.into(), statuses: statuses.into() };
        self.listings.lock().unwrap_or_else(PoisonError::into_inner).push(listing);
    }
}

fn read_names(directory: &OwnedFd) -> rustix::io::Result<Vec<u8>> {
    let (mut names, mut entries) = (Vec::new(), Dir::read_from(directory)?);
    while let Some(entry) = entries.read().transpose()? {
        if !matches!(entry.file_name().to_bytes(), b"." | b"..") {
            names.extend_from_slice(entry.file_name().to_bytes_with_nul());
        }
    }
    Ok(names)
}

impl FileTree {
    /// Reads the tree at `root`, and changes nothing.
    pub fn read(root: &Path) -> io::Result<Self> {
        let root = root.canonicalize()?;
        let directory = rustix::fs::open(&root, DIRECTORY_FLAGS, Mode::empty())?;
        let root_status = Status::of(&rustix::fs::fstat(&directory)?);
        let found = ScannedFolder::default();
        rayon::scope(|scope| found.visit(scope, directory, Box::default()));
        let mut listings = found.listings.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut unreadable = found.unreadable.into_inner().unwrap_or_else(PoisonError::into_inner);
        listings.par_sort_unstable_by(|a, b| a.folder.cmp(&b.folder));
        unreadable.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Self { root, root_status, unreadable, listings })
    }

    /// How many entries there are, the root included.
    pub fn size(&self) -> usize {
        1 + self.listings.iter().map(|listing| listing.statuses.len()).sum::<usize>()
    }

    /// The root, then the entries of each directory in turn, by name.
    pub fn entries(&self) -> impl Iterator<Item = TreeEntry<'_>> {
        let below = self.listings.iter().flat_map(|listing| {
            let named = listing.names.split(|byte| *byte == 0).zip(&listing.statuses);
            named.map(|(name, status)| TreeEntry { folder: &listing.folder, name, status: *status })
        });
        [TreeEntry { folder: b"", name: b".", status: self.root_status }].into_iter().chain(below)
    }
}
