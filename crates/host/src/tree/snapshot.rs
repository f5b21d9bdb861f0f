//! The owners and modes of a tree, as a text file.
//!
//! ```text
//! clearance-snapshot 1 /srv/share
//! INODE UID GID MODE PATH
//! end COUNT
//! ```
//!
//! Modes are octal and include the file's type. Paths are percent-encoded, so any name fits on one ASCII line.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, Write},
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use itertools::Itertools;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use super::{FileTree, Status};
use crate::{
    lines,
    write::{PendingFile, Readers, Replacing},
};

const MAGIC: &str = "clearance-snapshot";
const VERSION: &str = "1";
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');

/// Why a snapshot cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SnapshotError {
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
    #[error("{}:{}: {}", .0.display(), .1, .2)]
    Malformed(PathBuf, usize, &'static str),
}

/// Writes a snapshot, whole or not at all. It never replaces a file, which may be the only way back.
pub fn write_snapshot(tree: &FileTree, path: &Path) -> io::Result<()> {
    PendingFile::new(path, Replacing::Nothing, Readers::Owner, |out| write_entries(tree, out))?.commit()
}

fn write_entries(tree: &FileTree, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{MAGIC} {VERSION} {}", percent_encode(tree.root.as_os_str().as_bytes(), ESCAPED))?;
    for entry in tree.entries() {
        let Status { inode, uid, gid, mode } = entry.status;
        let (folder, name) = (percent_encode(entry.folder, ESCAPED), percent_encode(entry.name, ESCAPED));
        writeln!(out, "{inode} {uid} {gid} {mode:o} {folder}{name}")?;
    }
    writeln!(out, "end {}", tree.size())
}

/// A snapshot that was read in full and found sound.
#[derive(Debug)]
pub struct TreeSnapshot {
    /// Where the tree was.
    pub root: PathBuf,
    /// Each ended by a zero byte.
    paths: Vec<u8>,
    statuses: Vec<Status>,
}

impl TreeSnapshot {
    /// Reads a snapshot.
    pub fn read(path: &Path) -> Result<Self, SnapshotError> {
        let failed = |error| SnapshotError::Io(path.into(), error);
        let malformed = |line, why| SnapshotError::Malformed(path.into(), line, why);
        let mut lines = File::open(path).and_then(lines::numbered).map_err(failed)?;
        let (_, header) = lines.next().transpose().map_err(failed)?.unwrap_or_default();
        let root = match header.split_whitespace().collect_tuple() {
            Some((MAGIC, VERSION, root)) => OsString::from_vec(percent_decode_str(root).collect()).into(),
            Some((MAGIC, ..)) => return Err(malformed(1, "this release of clearance reads snapshots of version 1")),
            _ => return Err(malformed(1, "this is not a snapshot from `clearance volumes preview --snapshot`")),
        };
        let mut snapshot = Self { root, paths: Vec::new(), statuses: Vec::new() };
        for line in lines {
            let (number, line) = line.map_err(failed)?;
            if let Some(count) = line.strip_prefix("end ") {
                let is_whole = count.trim().parse() == Ok(snapshot.statuses.len());
                return is_whole
                    .then_some(snapshot)
                    .ok_or(malformed(number, "the count differs from the entries above"));
            }
            let (status, entry) =
                parse_entry(&line).ok_or_else(|| malformed(number, "expected INODE UID GID MODE PATH"))?;
            if !is_inside(&entry) {
                return Err(malformed(number, "the path does not stay inside the tree"));
            }
            snapshot.paths.extend(entry.into_iter().chain([0]));
            snapshot.statuses.push(status);
        }
        Err(malformed(snapshot.statuses.len() + 1, "the snapshot is cut short"))
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&[u8], Status)> {
        self.paths.split(|byte| *byte == 0).zip(self.statuses.iter().copied())
    }
}

fn parse_entry(line: &str) -> Option<(Status, Vec<u8>)> {
    let (inode, uid, gid, mode, path) = line.split_whitespace().collect_tuple()?;
    // To `chown`, the highest ID means "leave it".
    let id = |text: &str| text.parse().ok().filter(|id| *id != u32::MAX);
    let status =
        Status { inode: inode.parse().ok()?, uid: id(uid)?, gid: id(gid)?, mode: u32::from_str_radix(mode, 8).ok()? };
    Some((status, percent_decode_str(path).collect()))
}

fn is_inside(path: &[u8]) -> bool {
    path == b"."
        || (!path.contains(&0) && path.split(|byte| *byte == b'/').all(|name| !matches!(name, b"" | b"." | b"..")))
}
