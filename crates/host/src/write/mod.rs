//! The one way in which a file is written: whole or not at all, and with all that the old one had.
//!
//! A [`PendingFile`] is complete on disk before it takes the file's place, so a full disk harms nothing. Where the new file
//! could not be what the old one was, the old one is left alone and the error says why.

mod folder;
mod identity;
mod unnamed;

use std::{
    fs::{self, File},
    io::{self, BufWriter, ErrorKind, Write},
    path::{Path, PathBuf},
};

pub use folder::write_folder;
use unnamed::Unnamed;

/// What may stand at the path already.
#[derive(Clone, Copy)]
pub enum Replacing<'r> {
    Nothing,
    /// Exactly these bytes, from which the new ones were made.
    Content(&'r [u8]),
    /// An empty file, a pipe or a device, or a file that passes the test for what the words name.
    Kind(&'r str, &'r dyn Fn(&Path) -> bool),
}

/// Who may read a file that is new.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    /// Whoever the umask allows.
    Usual,
    Owner,
}

/// A file that is written, and not yet in its place. Dropping it leaves no trace.
#[must_use]
pub struct PendingFile(Option<Pending>);

struct Pending {
    file: Unnamed,
    path: PathBuf,
    replaces: bool,
}

impl PendingFile {
    /// Has `fill` write what is to stand at `path`. A link stays, and the file that it leads to changes.
    pub fn new(
        path: &Path,
        replacing: Replacing<'_>,
        readers: Readers,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Self> {
        let existing = match (path.symlink_metadata(), path.metadata()) {
            (Ok(_), Err(error)) if error.kind() == ErrorKind::NotFound => return refuse("it is a link to nothing"),
            (_, Err(error)) if error.kind() == ErrorKind::NotFound => None,
            (_, found) => Some(found?),
        };
        match (&existing, replacing) {
            (None, Replacing::Content(_)) => return refuse("it has been removed since it was read"),
            (None, _) => {}
            (Some(_), Replacing::Nothing) => return refuse("it exists already"),
            (Some(found), Replacing::Kind(..)) if !found.is_file() => {
                return write_through(&File::options().write(true).open(path)?, fill).map(|()| Self(None));
            }
            (Some(found), _) if !found.is_file() => return refuse("it is not a regular file"),
            (Some(found), Replacing::Kind(words, is_one)) if found.len() > 0 && !is_one(path) => {
                return refuse(&format!("it exists, and is not {words}"));
            }
            (Some(_), Replacing::Content(old)) if fs::read(path)? != old => {
                return refuse("it has changed since it was read");
            }
            (Some(_), _) => {}
        }
        let replaces = existing.is_some();
        let path = if replaces { path.canonicalize()? } else { std::path::absolute(path)? };
        let old = replaces.then(|| identity::open_replaceable(&path)).transpose()?;
        let file = Unnamed::beside(&path, if replaces { Readers::Owner } else { readers })?;
        write_through(file.as_file(), fill)?;
        old.iter().try_for_each(|old| identity::hand_on(old, file.as_file()))?;
        file.as_file().sync_all()?;
        Ok(Self(Some(Pending { file, path, replaces })))
    }

    /// Like [`PendingFile::new`] for `bytes`. A file that holds them already is not touched.
    pub fn of_bytes(path: &Path, replacing: Replacing<'_>, bytes: &[u8]) -> io::Result<Self> {
        if path.is_file() && fs::read(path).is_ok_and(|old| old == bytes) {
            return Ok(Self(None));
        }
        Self::new(path, replacing, Readers::Usual, |out| out.write_all(bytes))
    }

    /// Puts all in their places. Only a new name needs room on the disk, so those come first, and go again if one fails.
    pub fn commit_all(drafts: Vec<Self>) -> io::Result<()> {
        let pending = drafts.into_iter().filter_map(|draft| draft.0);
        let (replacing, new): (Vec<_>, Vec<_>) = pending.partition(|pending| pending.replaces);
        let (mut created, mut has_replaced) = (Vec::new(), false);
        for pending in new.into_iter().chain(replacing) {
            let (path, replaces) = (pending.path.clone(), pending.replaces);
            if let Err(error) = Self(Some(pending)).commit() {
                // A file that has been replaced may name the new ones.
                created.iter().filter(|_| !has_replaced).for_each(|path| _ = fs::remove_file(path));
                return Err(io::Error::new(error.kind(), format!("{}: {error}", path.display())));
            }
            has_replaced |= replaces;
            created.extend((!replaces).then_some(path));
        }
        Ok(())
    }

    /// Puts the file in its place, in one step.
    pub fn commit(self) -> io::Result<()> {
        match self.0 {
            Some(Pending { file, path, replaces: true }) => file.replace(&path),
            Some(Pending { file, path, replaces: false }) => file.create(&path),
            None => Ok(()),
        }
    }
}

fn write_through(file: &File, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    fill(&mut out).and_then(|()| out.flush())
}

fn refuse<T>(reason: &str) -> io::Result<T> {
    Err(io::Error::other(reason))
}
