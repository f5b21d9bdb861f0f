//! Puts the owners and modes of a snapshot back.

use std::{io, path::Path};

use clearance_node::ownership::entry::{PERMISSION_BITS, WalkedKind};
use rustix::{
    fd::OwnedFd,
    fs::{AtFlags, Gid, Mode, Stat, Uid},
    io::Errno,
};

use super::{DIRECTORY_FLAGS, Status, TYPE_BITS, TreeSnapshot, open_directory};

/// What became of one entry of a snapshot.
#[derive(Debug)]
pub enum RestoreResult {
    Unchanged,
    /// It differed from the snapshot, and was put back if that was asked for.
    Differs {
        from: Status,
        to: Status,
    },
    Gone,
    /// Something else has its name now, and is left alone.
    Replaced,
    Failed(io::Error),
}

/// Compares each entry under `root` with the snapshot, and with `write` puts it back. Running it again is harmless.
pub fn restore<'s>(
    snapshot: &'s TreeSnapshot,
    root: &Path,
    write: bool,
) -> io::Result<impl Iterator<Item = (&'s [u8], RestoreResult)> + use<'s>> {
    let root = rustix::fs::open(root, DIRECTORY_FLAGS, Mode::empty())?;
    let mut open: Option<(&[u8], Result<OwnedFd, Errno>)> = None;
    Ok(snapshot.entries().map(move |(path, recorded)| {
        let (folder, name) = path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1));
        open.take_if(|(held, _)| *held != folder);
        let (_, directory) = open.get_or_insert_with(|| (folder, descend(&root, folder)));
        let outcome =
            directory.as_ref().map_err(|error| *error).and_then(|at| restore_entry(at, name, recorded, write));
        let outcome = outcome.unwrap_or_else(|error| match error {
            Errno::NOENT => RestoreResult::Gone,
            Errno::NOTDIR | Errno::LOOP => RestoreResult::Replaced,
            error => RestoreResult::Failed(error.into()),
        });
        (path, outcome)
    }))
}

fn descend(root: &OwnedFd, folder: &[u8]) -> Result<OwnedFd, Errno> {
    let mut names = folder.split(|byte| *byte == b'/').filter(|name| !name.is_empty());
    names.try_fold(open_directory(root, b".")?, open_directory)
}

fn restore_entry(directory: &OwnedFd, name: &[u8], recorded: Status, write: bool) -> Result<RestoreResult, Errno> {
    let handle = Handle::open(directory, name)?;
    let stat = handle.stat()?;
    let now = Status::of(&stat);
    let kind = now.kind();
    // A file that its owner saved anew is still that file. One of another owner, or linked from elsewhere, is not.
    let is_foreign = now.uid != recorded.uid || (kind != WalkedKind::Directory && stat.st_nlink > 1);
    if now.mode & TYPE_BITS != recorded.mode & TYPE_BITS || (now.inode != recorded.inode && is_foreign) {
        return Ok(RestoreResult::Replaced);
    }
    let to = Status {
        inode: now.inode,
        mode: if kind == WalkedKind::Symlink { now.mode } else { recorded.mode },
        ..recorded
    };
    if now == to {
        return Ok(RestoreResult::Unchanged);
    }
    if write && (now.uid, now.gid) != (to.uid, to.gid) {
        handle.chown(Uid::from_raw(to.uid), Gid::from_raw(to.gid))?;
    }
    // After `chown`, which clears the set-ID bits.
    if write && kind != WalkedKind::Symlink {
        handle.chmod(Mode::from_bits_truncate((to.mode & PERMISSION_BITS) as _))?;
    }
    Ok(RestoreResult::Differs { from: now, to })
}

/// An entry, held so that a link which takes its name meanwhile is not followed.
#[cfg(target_os = "linux")]
struct Handle(OwnedFd);

#[cfg(target_os = "linux")]
impl Handle {
    fn open(directory: &OwnedFd, name: &[u8]) -> Result<Self, Errno> {
        use rustix::fs::OFlags;
        rustix::fs::openat(directory, name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()).map(Self)
    }

    fn stat(&self) -> Result<Stat, Errno> {
        rustix::fs::fstat(&self.0)
    }

    fn chown(&self, owner: Uid, group: Gid) -> Result<(), Errno> {
        rustix::fs::chownat(&self.0, "", Some(owner), Some(group), AtFlags::EMPTY_PATH)
    }

    /// `fchmod` refuses such a descriptor, so this goes through its name in `/proc`, as the C library does.
    fn chmod(&self, mode: Mode) -> Result<(), Errno> {
        use std::os::fd::AsRawFd;
        let done = rustix::fs::chmod(format!("/proc/self/fd/{}", self.0.as_raw_fd()), mode);
        done.map_err(|error| if error == Errno::NOENT { Errno::NOTSUP } else { error })
    }
}

/// An entry by name: these systems can refuse to follow a link in every call.
#[cfg(not(target_os = "linux"))]
struct Handle<'a>(&'a OwnedFd, &'a [u8]);

#[cfg(not(target_os = "linux"))]
impl<'a> Handle<'a> {
    fn open(directory: &'a OwnedFd, name: &'a [u8]) -> Result<Self, Errno> {
        Ok(Self(directory, name))
    }

    fn stat(&self) -> Result<Stat, Errno> {
        rustix::fs::statat(self.0, self.1, AtFlags::SYMLINK_NOFOLLOW)
    }

    fn chown(&self, owner: Uid, group: Gid) -> Result<(), Errno> {
        rustix::fs::chownat(self.0, self.1, Some(owner), Some(group), AtFlags::SYMLINK_NOFOLLOW)
    }

    fn chmod(&self, mode: Mode) -> Result<(), Errno> {
        rustix::fs::chmodat(self.0, self.1, mode, AtFlags::SYMLINK_NOFOLLOW)
    }
}
