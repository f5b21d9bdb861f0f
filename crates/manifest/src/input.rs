//! From what the user names to open sources.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use foldhash::HashSet;
use rayon::prelude::*;

use crate::{ReadError, Source, Unrendered, content::Content, discover, render::Rendered};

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
        match open(Entry { input: self, discovered: false }) {
            (_, Some(error)) => Err(error),
            (source, None) => source.content.text(),
        }
    }
}

impl<P: AsRef<Path>> From<P> for Input {
    /// A command-line argument: a path, or `-` for standard input.
    fn from(path: P) -> Self {
        if path.as_ref() == Path::new("-") { Self::Stdin } else { Self::Path(path.as_ref().into()) }
    }
}

/// A source, which is empty if there is an error.
pub(crate) type Opened = (Source, Option<io::Error>);

/// An input that is not opened yet.
pub(crate) struct Entry {
    pub input: Input,
    /// Found in a directory, where not every file is meant for a cluster.
    pub discovered: bool,
}

pub(crate) fn open(entry: Entry) -> Opened {
    let (name, content, path) = match entry.input {
        Input::Path(path) => (display_name(&path), File::open(&path).and_then(Content::of_file), Some(path)),
        Input::Stdin => ("<stdin>".into(), Content::of_stream(widened_stdin(), 0), None),
        Input::Bytes { name, bytes } => (name, Content::of_bytes(bytes), None),
    };
    let (content, failure) = content.map_or_else(|error| (Content::default(), Some(error)), |content| (content, None));
    (Source { name, path, discovered: entry.discovered, content: Arc::new(content), templates: Vec::new() }, failure)
}

/// With a pipe's usual 64 KiB, the writer and the readers of a dump mostly wait for each other.
fn widened_stdin() -> io::Stdin {
    // This fails where the input is no pipe, which does no harm.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(io::stdin(), 1 << 20);
    io::stdin()
}

pub(crate) fn open_rendered(folder: &Unrendered, rendered: io::Result<Rendered>) -> Opened {
    let (Rendered { bytes, templates }, failure) =
        rendered.map_or_else(|error| (Rendered::default(), Some(error)), |ok| (ok, None));
    let name = format!("{} (rendered)", folder.folder.display());
    (Source { name, path: None, discovered: false, content: Arc::new(Content::Memory(bytes)), templates }, failure)
}

/// The files behind `inputs` that are not in `seen`, by path, after the inputs that are no files; and the folders to render.
pub(crate) fn expand(
    inputs: Vec<Input>,
    seen: &mut HashSet<Option<PathBuf>>,
    errors: &mut Vec<ReadError>,
) -> (Vec<Entry>, Vec<Unrendered>) {
    let (mut entries, mut files, mut folders) = (Vec::new(), Vec::new(), Vec::new());
    for input in inputs {
        match input {
            Input::Path(path) => {
                if let Some(unrendered) = discover::renderer_of(&path) {
                    folders.push(unrendered);
                } else if path.is_dir() {
                    let mut listing = discover::list(&path);
                    files.extend(listing.files.into_iter().map(|file| (file, true)));
                    folders.append(&mut listing.unrendered);
                    errors.append(&mut listing.errors);
                } else {
                    files.push((path, false));
                }
            }
            Input::Stdin if !seen.insert(None) => {}
            input => entries.push(Entry { input, discovered: false }),
        }
    }
    folders.sort();
    folders.dedup();
    files.par_sort();
    let here = std::env::current_dir().unwrap_or_default();
    files.retain(|(path, _)| seen.insert(Some(here.join(path))));
    entries.extend(files.into_iter().map(|(path, discovered)| Entry { input: Input::Path(path), discovered }));
    (entries, folders)
}

pub(crate) fn display_name(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).display().to_string()
}
