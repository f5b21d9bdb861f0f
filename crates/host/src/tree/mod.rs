//! What `fsGroup` does to a real tree, and the way back.
//!
//! Every step is relative to an open directory and refuses symbolic links, so nothing outside the tree is reached.

mod impact;
mod restore;
mod scan;
mod snapshot;

use std::{borrow::Cow, os::fd::AsFd};

use clearance_node::ownership::entry::{GroupAndMode, PERMISSION_BITS, WalkedKind};
pub use impact::{ChangedEntry, Impact, RefusedFile, changes};
pub use restore::{RestoreResult, restore};
use rustix::{
    fd::OwnedFd,
    fs::{Mode, OFlags, Stat},
};
pub use scan::{FileTree, TreeEntry};
pub use snapshot::{SnapshotError, TreeSnapshot, write_snapshot};

const TYPE_BITS: u32 = 0o170_000;
const DIRECTORY_FLAGS: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

/// What is recorded of an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status {
    pub(crate) inode: u64,
    pub uid: u32,
    pub gid: u32,
    /// With the bits of the file's type.
    pub mode: u32,
}

impl Status {
    #[allow(clippy::useless_conversion, reason = "the fields' widths differ between systems")]
    fn of(stat: &Stat) -> Self {
        Self { inode: stat.st_ino.into(), uid: stat.st_uid, gid: stat.st_gid, mode: stat.st_mode.into() }
    }

    /// The kind of entry.
    pub fn kind(self) -> WalkedKind {
        match self.mode & TYPE_BITS {
            0o040_000 => WalkedKind::Directory,
            0o120_000 => WalkedKind::Symlink,
            _ => WalkedKind::File,
        }
    }

    /// The part that the kubelet changes.
    pub fn group_and_mode(self) -> GroupAndMode {
        GroupAndMode { gid: self.gid, mode: self.mode & PERMISSION_BITS }
    }
}

fn open_directory(parent: impl AsFd, name: &[u8]) -> rustix::io::Result<OwnedFd> {
    rustix::fs::openat(parent, name, DIRECTORY_FLAGS | OFlags::NOFOLLOW, Mode::empty())
}

/// A path as text, with `\xNN` for each byte that is not UTF-8.
pub fn display_path(path: &[u8]) -> Cow<'_, str> {
    str::from_utf8(path).map(Cow::from).unwrap_or_else(|_| {
        path.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
    })
}
