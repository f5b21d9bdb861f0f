//! A stream's copy in an unnamed temporary file. Compressing a dump is faster than writing it, and takes a tenth of
//! the space, which is memory where the temporary folder is a `tmpfs`.

use std::{
    io::{self, Read},
    ops::Range,
    sync::atomic::{AtomicU64, Ordering},
};

use positioned_io::{RandomAccessFile, ReadAt, WriteAt};
use rayon::prelude::*;

/// How much is compressed as one, and so must be unpacked to locate a finding.
const BLOCK_BYTES: u64 = if cfg!(fuzzing) { 64 } else { 32 << 10 };
/// How much one core takes from the stream at a time.
const BATCH_BYTES: u64 = 8 * BLOCK_BYTES;

#[derive(Debug)]
pub(crate) struct Packed {
    pub size: u64,
    file: RandomAccessFile,
    /// Where each block of the stream is in `file`.
    blocks: Vec<Range<u64>>,
}

impl Packed {
    pub fn of(mut stream: impl Read + Send) -> io::Result<Self> {
        let (file, written, mut size) = (RandomAccessFile::try_new(tempfile::tempfile()?)?, AtomicU64::new(0), 0);
        let batches = std::iter::from_fn(|| {
            let mut batch = Vec::with_capacity(BATCH_BYTES as usize);
            let read = stream.by_ref().take(BATCH_BYTES).read_to_end(&mut batch);
            let start = size;
            size += batch.len() as u64;
            read.map(|length| (length > 0).then_some((start, batch))).transpose()
        });
        let pack = |batch: io::Result<(u64, Vec<u8>)>| {
            let (start, batch) = batch?;
            let blocks: Vec<_> = batch.chunks(BLOCK_BYTES as usize).map(lz4_flex::compress).collect();
            let bytes = blocks.concat();
            let mut end = written.fetch_add(bytes.len() as u64, Ordering::Relaxed);
            (&file).write_all_at(end, &bytes)?;
            let place = |block: &Vec<u8>| {
                end += block.len() as u64;
                end - block.len() as u64..end
            };
            Ok((start, blocks.iter().map(place).collect::<Vec<_>>()))
        };
        let mut packed = batches.par_bridge().map(pack).collect::<io::Result<Vec<_>>>()?;
        packed.sort_unstable_by_key(|(start, _)| *start);
        Ok(Self { size, file, blocks: packed.into_iter().flat_map(|(_, blocks)| blocks).collect() })
    }

    /// Puts the blocks that cover `range` at the start of `buffer`, and returns the part of the stream that they are.
    pub fn unpack(&self, range: Range<u64>, buffer: &mut Vec<u8>) -> io::Result<Range<u64>> {
        let (first, end) = (range.start / BLOCK_BYTES, range.end.div_ceil(BLOCK_BYTES));
        let blocks = self.blocks.get(first as usize..end as usize).ok_or(io::ErrorKind::UnexpectedEof)?;
        buffer.resize(buffer.len().max(blocks.len() * BLOCK_BYTES as usize), 0);
        let mut packed = Vec::new();
        for (block, unpacked) in blocks.iter().zip(buffer.chunks_mut(BLOCK_BYTES as usize)) {
            packed.resize((block.end - block.start) as usize, 0);
            self.file.read_exact_at(block.start, &mut packed)?;
            lz4_flex::decompress_into(&packed, unpacked).map_err(io::Error::other)?;
        }
        Ok(first * BLOCK_BYTES..self.size.min(end * BLOCK_BYTES))
    }
}
