//! Finds where documents and list items begin and end, without parsing them, so that cores can share one input.

mod json;
mod yaml;

use std::{io, ops::Range};

use crate::{
    content::{Content, SMALL_BYTES, Window},
    limits,
};

/// A position in an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mark {
    pub offset: u64,
    /// From 1.
    pub line: u32,
}

impl Mark {
    const START: Self = Self { offset: 0, line: 1 };
}

/// A part of an input that can be parsed alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    pub start: Mark,
    pub end: u64,
    pub role: PieceRole,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum PieceRole {
    Document,
    /// An item of a list that was split. In YAML it includes its dash.
    Item,
    /// A list that was split, whose items fill this range and came before it as pieces of their own.
    List {
        items: Range<u64>,
    },
    /// A line that starts with `---` and goes on.
    BadSeparator,
}

impl Piece {
    /// How many bytes must be parsed.
    pub fn size(&self) -> u64 {
        let skipped = if let PieceRole::List { items } = &self.role { items.end - items.start } else { 0 };
        self.end - self.start.offset - skipped
    }
}

/// Whether the items of a list become pieces of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lists {
    Split,
    Whole,
}

/// Takes an input block by block.
trait Splitter {
    /// Reads `block`, which starts at `offset`, and returns how many of its bytes it is done with.
    fn feed(&mut self, block: &[u8], offset: u64, pieces: &mut Vec<Piece>) -> usize;
    fn finish(&mut self, end: u64, pieces: &mut Vec<Piece>);
    /// The start of the piece that has not ended yet.
    fn pending(&self) -> Mark;
}

/// The pieces of an input, in batches of about a megabyte. They end early at a piece past the size limit.
pub(crate) struct Batches {
    size: u64,
    lists: Lists,
    offset: u64,
    splitter: Option<Box<dyn Splitter + Send>>,
}

impl Batches {
    pub fn new(content: &Content, lists: Lists) -> Self {
        Self { size: content.size(), lists, offset: 0, splitter: None }
    }

    /// The next batch. It leaves `input` on those pieces, so that they need not be fetched again.
    pub fn next(&mut self, input: &mut Window<'_>) -> Option<io::Result<Vec<Piece>>> {
        let (size, lists) = (self.size, self.lists);
        let start = Some(std::mem::replace(&mut self.offset, size)).filter(|start| *start < size)?;
        let end = size.min(start + SMALL_BYTES);
        let begun = self.splitter.as_ref().map(|splitter| splitter.pending().offset.min(start));
        let from = begun.filter(|begun| start - begun < SMALL_BYTES).unwrap_or(start);
        Some(input.read(from..end).map(|bytes| {
            let block = &bytes[(start - from) as usize..];
            let splitter = self.splitter.get_or_insert_with(|| match block.trim_ascii_start() {
                // No JSON has a line that starts with dashes.
                [b'{', ..] if lists == Lists::Split && memchr::memmem::find(block, b"\n---").is_none() => {
                    Box::new(json::Values::new())
                }
                _ => Box::new(yaml::Documents::new(lists == Lists::Split, size)),
            });
            let mut pieces = Vec::new();
            let done = start + splitter.feed(block, start, &mut pieces) as u64;
            if end == size {
                splitter.finish(size, &mut pieces);
            } else if done - splitter.pending().offset > limits::OBJECT_BYTES {
                pieces.push(Piece { start: splitter.pending(), end: done, role: PieceRole::Document });
            } else {
                self.offset = done;
            }
            pieces
        }))
    }
}
