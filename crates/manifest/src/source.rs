//! The bytes of each input, kept within reach so that findings can be located afterwards.

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read, Write},
    ops::Range,
    path::PathBuf,
    sync::Arc,
};

use clearance_engine::route::SourceId;
use encoding_rs_io::DecodeReaderBytesBuilder;
use positioned_io::{RandomAccessFile, ReadAt};

use crate::{Location, limits};

/// An input up to this size is held in memory and read by one core.
///
/// A fuzzer's inputs are tiny, and should reach the splitters all the same.
pub(crate) const SMALL_BYTES: u64 = if cfg!(fuzzing) { 512 } else { 1 << 20 };

/// One input.
#[derive(Clone, Debug)]
pub struct Source {
    /// The name shown to the user.
    pub name: String,
    /// `None` where the input is no file.
    pub path: Option<PathBuf>,
    /// Found in a directory, where not every file is meant for a cluster.
    pub(crate) discovered: bool,
    pub(crate) content: Arc<Content>,
    /// Of rendered manifests: the first line of each document, and the file that it came from.
    pub(crate) templates: Vec<(u32, PathBuf)>,
}

/// All inputs of a run.
#[derive(Debug, Default)]
pub struct Sources(pub(crate) Vec<Source>);

impl Sources {
    /// The input behind an origin. A built-in object has none.
    pub fn get(&self, id: SourceId) -> Option<&Source> {
        self.0.get((id.0 as usize).checked_sub(1)?)
    }

    /// The name of the file to show for a location.
    pub fn file<'s>(&'s self, location: &'s Location) -> &'s str {
        location.template.as_deref().unwrap_or_else(|| self.name(location.source))
    }

    /// The name of the input behind an origin, or `built in`.
    pub fn name(&self, id: SourceId) -> &str {
        self.get(id).map_or("built in", |source| &source.name)
    }
}

/// An input as UTF-8 without a byte order mark.
#[derive(Debug)]
pub(crate) enum Content {
    Memory(Vec<u8>),
    /// The file itself, or an unnamed temporary copy of a pipe or of a file in another encoding.
    File {
        file: RandomAccessFile,
        size: u64,
    },
}

impl Default for Content {
    fn default() -> Self {
        Self::Memory(Vec::new())
    }
}

impl Content {
    pub fn of_file(file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        let size = metadata.len();
        if size > limits::INPUT_BYTES {
            return Err(too_large());
        }
        if metadata.is_file() && size > SMALL_BYTES {
            let mut mark = [0; 3];
            file.read_exact_at(0, &mut mark)?;
            if encoding_rs::Encoding::for_bom(&mark).is_none() {
                return Ok(Self::File { file: RandomAccessFile::try_new(file)?, size });
            }
        }
        Self::of_stream(file, size.min(SMALL_BYTES) as usize)
    }

    pub fn of_bytes(bytes: Vec<u8>) -> io::Result<Self> {
        match encoding_rs::Encoding::for_bom(&bytes) {
            Some(_) => Self::of_stream(bytes.as_slice(), 0),
            None => Ok(Self::Memory(bytes)),
        }
    }

    pub fn of_stream(stream: impl Read, expected_size: usize) -> io::Result<Self> {
        let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
        let mut head = Vec::with_capacity(expected_size + 1);
        if text.by_ref().take(SMALL_BYTES + 1).read_to_end(&mut head)? as u64 <= SMALL_BYTES {
            return Ok(Self::Memory(head));
        }
        let mut copy = io::BufWriter::with_capacity(SMALL_BYTES as usize, tempfile::tempfile()?);
        let size = io::copy(&mut head.chain(text).take(limits::INPUT_BYTES + 1), &mut copy)?;
        if size > limits::INPUT_BYTES {
            return Err(too_large());
        }
        copy.flush()?;
        Ok(Self::File { file: RandomAccessFile::try_new(copy.into_inner()?)?, size })
    }

    /// All of an input that is not split.
    pub fn text(&self) -> io::Result<String> {
        if self.size() > limits::OBJECT_BYTES {
            return Err(io::Error::other(format!("larger than the limit of {} MiB", limits::OBJECT_BYTES >> 20)));
        }
        Ok(to_text(self.read(0..self.size(), &mut Vec::new())?).into_owned())
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File { size, .. } => *size,
        }
    }

    /// The bytes of `range`, read into `buffer` unless they are in memory.
    pub fn read<'c>(&'c self, range: Range<u64>, buffer: &'c mut Vec<u8>) -> io::Result<&'c [u8]> {
        match self {
            Self::Memory(bytes) => {
                bytes.get(range.start as usize..range.end as usize).ok_or(io::ErrorKind::UnexpectedEof.into())
            }
            Self::File { file, .. } => {
                let length = (range.end - range.start) as usize;
                buffer.resize(length.max(buffer.len()), 0);
                file.read_exact_at(range.start, &mut buffer[..length])?;
                Ok(&buffer[..length])
            }
        }
    }
}

fn too_large() -> io::Error {
    io::Error::other(format!("larger than the limit of {} GiB", limits::INPUT_BYTES >> 30))
}

/// Bytes as text. Like `kubectl`, it replaces what is not UTF-8.
pub(crate) fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_without_bom_handling(bytes).0
}

/// The number of line ends in `bytes`.
pub(crate) fn count_lines(bytes: &[u8]) -> u32 {
    memchr::memchr_iter(b'\n', bytes).count() as u32
}
