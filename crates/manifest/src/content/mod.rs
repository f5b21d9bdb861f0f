//! The bytes of an input, kept within reach so that findings can be located afterwards.

mod packed;

use std::{
    fs::File,
    io::{self, BufReader, Read},
    ops::Range,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use packed::Packed;
use positioned_io::{RandomAccessFile, ReadAt};

use crate::{limits, text::to_text};

/// An input up to this size is held in memory and read by one core.
///
/// A fuzzer's inputs are tiny, and should reach the splitters all the same.
pub(crate) const SMALL_BYTES: u64 = if cfg!(fuzzing) { 512 } else { 1 << 20 };
/// A stream up to this size is held in memory.
const HELD_BYTES: u64 = 2 * SMALL_BYTES;

/// An input as UTF-8 without a byte order mark.
#[derive(Debug)]
pub(crate) enum Content {
    Memory(Vec<u8>),
    File {
        file: RandomAccessFile,
        size: u64,
    },
    /// A copy of a pipe, or of a file in another encoding.
    Packed(Packed),
}

impl Default for Content {
    fn default() -> Self {
        Self::Memory(Vec::new())
    }
}

impl Content {
    pub(crate) fn of_file(file: File) -> io::Result<Self> {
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
        // The decoder's look at the first bytes would be a call of its own.
        Self::of_stream(BufReader::new(file), size.min(SMALL_BYTES) as usize)
    }

    pub fn of_bytes(bytes: Vec<u8>) -> io::Result<Self> {
        match encoding_rs::Encoding::for_bom(&bytes) {
            Some(_) => Self::of_stream(bytes.as_slice(), 0),
            None => Ok(Self::Memory(bytes)),
        }
    }

    pub(crate) fn of_stream(stream: impl Read + Send, expected_size: usize) -> io::Result<Self> {
        let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
        let mut head = Vec::with_capacity(expected_size + 1);
        if text.by_ref().take(HELD_BYTES + 1).read_to_end(&mut head)? as u64 <= HELD_BYTES {
            return Ok(Self::Memory(head));
        }
        let packed = Packed::of(head.chain(text).take(limits::INPUT_BYTES + 1))?;
        if packed.size > limits::INPUT_BYTES { Err(too_large()) } else { Ok(Self::Packed(packed)) }
    }

    /// All of an input that is not split.
    pub fn text(&self) -> io::Result<String> {
        if self.size() > limits::OBJECT_BYTES {
            return Err(io::Error::other(format!("larger than the limit of {} MiB", limits::OBJECT_BYTES >> 20)));
        }
        Ok(to_text(self.window().read(0..self.size())?).into_owned())
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File { size, .. } | Self::Packed(Packed { size, .. }) => *size,
        }
    }

    pub fn window(&self) -> Window<'_> {
        Window { content: self, buffer: Vec::new(), held: 0..0 }
    }
}

fn too_large() -> io::Error {
    io::Error::other(format!("larger than the limit of {} GiB", limits::INPUT_BYTES >> 30))
}

/// Reads one input, and keeps the last bytes that it had to fetch.
pub(crate) struct Window<'c> {
    content: &'c Content,
    buffer: Vec<u8>,
    /// The part of the input at the start of `buffer`.
    held: Range<u64>,
}

impl Window<'_> {
    pub fn read(&mut self, range: Range<u64>) -> io::Result<&[u8]> {
        let length = (range.end - range.start) as usize;
        match self.content {
            Content::Memory(bytes) => {
                return bytes.get(range.start as usize..range.end as usize).ok_or(io::ErrorKind::UnexpectedEof.into());
            }
            _ if self.held.start <= range.start && range.end <= self.held.end => {}
            Content::File { file, .. } => {
                self.held = 0..0;
                self.buffer.resize(length.max(self.buffer.len()), 0);
                file.read_exact_at(range.start, &mut self.buffer[..length])?;
                self.held = range.clone();
            }
            Content::Packed(packed) => {
                self.held = 0..0;
                self.held = packed.unpack(range.clone(), &mut self.buffer)?;
            }
        }
        Ok(&self.buffer[(range.start - self.held.start) as usize..][..length])
    }
}
