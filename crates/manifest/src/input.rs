//! What the user names to be read.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use crate::content::Content;

/// Something to read.
#[derive(Clone, Debug)]
pub enum Input {
    /// A file or directory.
    Path(PathBuf),
    Stdin,
    /// Text in memory, with the name to show for it.
    Bytes {
        name: String,
        bytes: Vec<u8>,
    },
}

impl Input {
    pub fn path(&self) -> Option<&Path> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    /// The size in bytes, where that is known without reading.
    pub fn size(&self) -> Option<u64> {
        match self {
            Self::Path(path) => path.metadata().ok().filter(|found| found.is_file()).map(|file| file.len()),
            Self::Stdin => None,
            Self::Bytes { bytes, .. } => Some(bytes.len() as u64),
        }
    }

    /// The whole input as text, for one that is no manifest.
    pub fn text(self) -> io::Result<String> {
        self.content().2?.text()
    }

    pub(crate) fn content(self) -> (String, Option<PathBuf>, io::Result<Content>) {
        match self {
            Self::Path(path) => {
                let content = File::open(&path).and_then(Content::of_file);
                (display_name(&path), Some(path), content)
            }
            Self::Stdin => ("<stdin>".into(), None, Content::of_stream(widened_stdin(), 0)),
            Self::Bytes { name, bytes } => (name, None, Content::of_bytes(bytes)),
        }
    }
}

impl<P: AsRef<Path>> From<P> for Input {
    /// A command-line argument: a path, or `-` for standard input.
    fn from(path: P) -> Self {
        if path.as_ref() == Path::new("-") { Self::Stdin } else { Self::Path(path.as_ref().into()) }
    }
}

/// With a pipe's usual 64 KiB, the writer and the readers of a dump mostly wait for each other.
fn widened_stdin() -> io::Stdin {
    // This fails where the input is no pipe, which does no harm.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 1 << 20);
    io::stdin()
}

pub(crate) fn display_name(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).display().to_string()
}
