//! Reads logs of any size on all cores, and keeps only what each user has used.

use std::{
    borrow::Cow,
    io::{self, Cursor, Read},
    sync::{Mutex, PoisonError, mpsc},
    thread,
};

use clearance_model::usage::Usage;

use super::{
    documents, event,
    tally::{Tally, Wanted},
};
use crate::{lines::LINE_BYTES, log_text};

/// What a thread takes at a time.
const BLOCK_BYTES: u64 = 1 << 20;
/// Each has its own counts, and more would outrun a disk.
const MOST_THREADS: usize = 4;

/// Why a log could not be read to its end.
#[derive(Debug, thiserror::Error)]
pub enum UsageError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("line {0}: expected a whole audit event as JSON")]
    Line(usize),
}

/// The usage in some logs.
pub struct UsageReader<'w>(Vec<Tally<'w>>);

impl<'w> UsageReader<'w> {
    /// Only the users that are wanted take memory.
    pub fn new(is_wanted: Wanted<'w>) -> Self {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        Self((0..threads).map(|_| Tally::new(is_wanted)).collect())
    }

    /// Adds one log, which may be gzipped.
    pub fn read(&mut self, log: &mut dyn Read) -> Result<(), UsageError> {
        let mut text = log_text::open(log)?;
        let mut head = Vec::new();
        text.by_ref().take(BLOCK_BYTES).read_to_end(&mut head)?;
        let is_by_line = is_by_line(&head);
        let text = Cursor::new(head).chain(text);
        if is_by_line {
            return self.read_lines(text);
        }
        documents::read(text, &mut self.0[0]).map_err(|error| match error.is_io() {
            true => io::Error::from(error).into(),
            false => UsageError::Line(error.line()),
        })
    }

    fn read_lines(&mut self, text: impl Read) -> Result<(), UsageError> {
        let (sender, receiver) = mpsc::sync_channel::<(usize, Vec<u8>)>(self.0.len());
        let (receiver, failure) = (&Mutex::new(receiver), &Mutex::new(None::<usize>));
        let failed = || failure.lock().unwrap_or_else(PoisonError::into_inner);
        let split = thread::scope(|scope| {
            for tally in &mut self.0 {
                scope.spawn(move || {
                    while let Some((first, block)) = receiver.lock().ok().and_then(|blocks| blocks.recv().ok()) {
                        let block = str::from_utf8(&block).map_or_else(|_| String::from_utf8_lossy(&block), Cow::from);
                        if let Some(at) = block.lines().position(|line| event::read_line(line, tally).is_err()) {
                            let mut earliest = failed();
                            *earliest = Some(earliest.map_or(first + at, |line| line.min(first + at)));
                        }
                    }
                });
            }
            blocks(text, move |block| failed().is_none() && sender.send(block).is_ok())
        });
        let line = *failed();
        line.map_or(split.map_err(UsageError::from), |line| Err(UsageError::Line(line)))
    }

    pub fn finish(self) -> Usage {
        Tally::sum(self.0)
    }
}

/// Whether the first line is whole by itself. What is no JSON at all is refused by line too.
fn is_by_line(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    match memchr::memchr(b'\n', head).map(|end| head[..end].trim_ascii_end()) {
        _ if !head.starts_with(b"{") && !head.starts_with(b"[") => true,
        Some(line) => line.ends_with(b"}") && !line.starts_with(b"[{"),
        None => false,
    }
}

/// Hands whole lines to `take`, with the number of the first, for as long as it wants more.
fn blocks(mut text: impl Read, take: impl Fn((usize, Vec<u8>)) -> bool) -> io::Result<()> {
    let (mut line, mut block) = (1, Vec::new());
    loop {
        let start = block.len();
        block.reserve(BLOCK_BYTES as usize);
        if text.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)? == 0 {
            take((line, block));
            return Ok(());
        }
        if let Some(end) = memchr::memrchr(b'\n', &block[start..]) {
            let rest = block.split_off(start + end + 1);
            let (first, whole) = (line, std::mem::replace(&mut block, rest));
            line += memchr::memchr_iter(b'\n', &whole).count();
            if !take((first, whole)) {
                return Ok(());
            }
        } else if block.len() > LINE_BYTES {
            return Err(io::Error::other(format!("line {line} is longer than the limit of {} MiB", LINE_BYTES >> 20)));
        }
    }
}
