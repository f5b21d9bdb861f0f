//! A file that has no name while it is written, so that a process that is killed leaves nothing behind.

use std::{fs::File, io, path::Path};

use tempfile::{Builder, NamedTempFile};

use super::Readers;

pub(super) enum Unnamed {
    #[cfg(target_os = "linux")]
    Open(File),
    /// Where the system or the file system, such as NFS, has no such files.
    Hidden(NamedTempFile),
}

fn hidden() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".clearance-");
    builder
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

impl Unnamed {
    /// A file that can become `path`, which is absolute.
    pub fn beside(path: &Path, readers: Readers) -> io::Result<Self> {
        let mode = if readers == Readers::Owner { 0o600 } else { 0o666 };
        #[cfg(target_os = "linux")]
        if let Ok(file) = linux::open(folder_of(path), mode) {
            return Ok(Self::Open(file));
        }
        let mut builder = hidden();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
        builder.tempfile_in(folder_of(path)).map(Self::Hidden)
    }

    pub fn as_file(&self) -> &File {
        match self {
            #[cfg(target_os = "linux")]
            Self::Open(file) => file,
            Self::Hidden(file) => file.as_file(),
        }
    }

    /// Fails if anything has the name by now.
    pub fn create(self, path: &Path) -> io::Result<()> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Open(file) => linux::link(&file, path),
            Self::Hidden(file) => Ok(file.persist_noclobber(path).map(drop)?),
        }
    }

    pub fn replace(self, path: &Path) -> io::Result<()> {
        match self {
            // A link cannot replace a file, so it has another name between these two calls.
            #[cfg(target_os = "linux")]
            Self::Open(file) => {
                Ok(hidden().make_in(folder_of(path), |name| linux::link(&file, name))?.persist(path)?)
            }
            Self::Hidden(file) => Ok(file.persist(path).map(drop)?),
        }
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::{fs::File, io, os::fd::AsRawFd, path::Path};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    const DESCRIPTORS: &str = "/proc/self/fd";

    pub fn open(folder: &Path, mode: u32) -> io::Result<File> {
        Path::new(DESCRIPTORS).metadata()?;
        Ok(rustix::fs::open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::from(mode))?.into())
    }

    pub fn link(file: &File, path: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, format!("{DESCRIPTORS}/{}", file.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}
