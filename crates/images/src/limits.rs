//! What is refused, so that no image takes more than about 200 MB or more time than its size.

use std::io;

/// Of an index, a manifest or a configuration.
pub(crate) const DOCUMENT_BYTES: u64 = 8 << 20;
/// Of one layer or archive, once it is decompressed.
pub(crate) const STREAM_BYTES: u64 = 64 << 30;
/// Of all that a tar archive says about one entry.
pub(crate) const HEADER_BYTES: u64 = 1 << 20;
/// Of `/etc/passwd` or `/etc/group`.
pub(crate) const TABLE_BYTES: u64 = 1 << 20;
/// Linux takes no longer path.
pub(crate) const PATH_BYTES: usize = 4096;
pub const LAYERS: usize = 256;
/// How deep indexes may name other indexes.
pub(crate) const INDEXES: usize = 4;

const ENTRIES: usize = 1_000_000;
const TEXT_BYTES: usize = 96 << 20;

pub fn invalid(reason: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason.into())
}

/// Counts the entries of an image and the bytes of their names.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    entries: usize,
    bytes: usize,
}

impl Tally {
    pub fn add(&mut self, bytes: usize) -> io::Result<()> {
        (self.entries, self.bytes) = (self.entries + 1, self.bytes + bytes);
        match () {
            () if self.entries > ENTRIES => Err(invalid(format!("it has more than the limit of {ENTRIES} files"))),
            () if self.bytes > TEXT_BYTES => {
                Err(invalid(format!("its names pass the limit of {} MiB", TEXT_BYTES >> 20)))
            }
            () => Ok(()),
        }
    }
}
