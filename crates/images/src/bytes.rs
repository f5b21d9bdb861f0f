//! Streams of bytes: checked against a digest, decompressed, and held to a size.

use std::{
    cell::Cell,
    fmt,
    io::{self, BufRead, BufReader, Read},
};

use data_encoding::HEXLOWER;
use ring::digest::{Algorithm, Context, SHA256, SHA512};
use serde::Deserialize;

use crate::limits::{DOCUMENT_BYTES, invalid};

const BUFFER: usize = 128 << 10;

/// A well-formed digest, which is therefore safe in a path or a URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Digest(String);

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (algorithm, hex) = text.split_once(':').unwrap_or_default();
        let length = HEXLOWER.decode(hex.as_bytes()).map(|bytes| bytes.len());
        if matches!((algorithm, length), ("sha256", Ok(32)) | ("sha512", Ok(64))) {
            return Ok(Self(text));
        }
        Err(format!("`{text}` is no SHA-256 or SHA-512 digest"))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(format!("sha256:{}", HEXLOWER.encode(ring::digest::digest(&SHA256, bytes).as_ref())))
    }

    /// As `sha256/HEX`.
    pub(crate) fn to_path(&self) -> String {
        self.0.replace(':', "/")
    }

    fn algorithm(&self) -> &'static Algorithm {
        if self.0.starts_with("sha512") { &SHA512 } else { &SHA256 }
    }

    /// Fails at the end of `source` if its bytes were others.
    pub fn check<R: Read>(&self, source: R) -> impl Read + use<R> {
        Checked { source, context: Context::new(self.algorithm()), expected: self.clone() }
    }
}

struct Checked<R> {
    source: R,
    context: Context,
    expected: Digest,
}

impl<R: Read> Read for Checked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        self.context.update(&buffer[..count]);
        if count == 0
            && !buffer.is_empty()
            && !self.expected.0.ends_with(&HEXLOWER.encode(self.context.clone().finish().as_ref()))
        {
            return Err(invalid(format!("the bytes do not have the digest {}", self.expected)));
        }
        Ok(count)
    }
}

/// How a stream is packed. Media types are often wrong, so runtimes go by the first bytes too.
pub enum Packing {
    Plain,
    Gzip,
    Zstd,
}

impl Packing {
    pub fn of(start: &[u8]) -> Self {
        match start {
            [0x1f, 0x8b, ..] => Self::Gzip,
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            _ => Self::Plain,
        }
    }
}

pub(crate) fn decompressed<'r>(mut source: impl Read + 'r) -> io::Result<impl BufRead + 'r> {
    let mut start = Vec::new();
    source.by_ref().take(4).read_to_end(&mut start)?;
    let packing = Packing::of(&start);
    let whole = BufReader::with_capacity(BUFFER, io::Cursor::new(start).chain(source));
    let plain: Box<dyn Read> = match packing {
        Packing::Plain => Box::new(whole),
        Packing::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(whole)),
        Packing::Zstd => Box::new(zstd::Decoder::with_buffer(whole)?),
    };
    Ok(BufReader::with_capacity(BUFFER, plain))
}

/// Fails once more is read than `left`, which its owner may raise meanwhile.
pub(crate) struct LimitedReader<'c, R> {
    pub source: R,
    pub left: &'c Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(buffer)?;
        let left = self.left.get().checked_sub(count as u64);
        self.left.set(left.ok_or_else(|| invalid("a header or a stream is larger than the limit"))?);
        Ok(count)
    }
}

impl<R: io::Seek> io::Seek for LimitedReader<'_, R> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.source.seek(to)
    }
}

/// All of an index, a manifest or a configuration.
pub fn document(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(DOCUMENT_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > DOCUMENT_BYTES {
        return Err(invalid(format!("a document is larger than the limit of {} MiB", DOCUMENT_BYTES >> 20)));
    }
    Ok(bytes)
}
