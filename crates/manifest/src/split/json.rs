//! Splits a JSON stream at its values, and a list at its items. It checks nothing: each piece is parsed afterwards.

use wide::u8x16;

use super::{Mark, Piece, PieceRole, Splitter};
use crate::text::count_lines;

const ITEMS_DEPTH: u32 = 2;

pub(super) struct Values {
    depth: u32,
    in_string: bool,
    escaped: bool,
    line: u32,
    /// The last eight bytes of the top-level object that are not white space.
    recent: u64,
    document: Mark,
    /// Inside `items`: where they start, and where the current one does.
    inside: Option<(u64, Mark)>,
    /// After `items`: where they start and end.
    passed: Option<(u64, Mark)>,
}

impl Values {
    pub fn new() -> Self {
        let document = Mark::START;
        Self { depth: 0, in_string: false, escaped: false, line: 1, recent: 0, document, inside: None, passed: None }
    }

    /// Passes over 64 bytes without a backslash at once, unless they reach the depth of the items. It counts no lines.
    #[inline]
    fn skip(&mut self, chunk: &[u8; 64]) -> bool {
        let lanes = chunk.as_chunks::<16>().0;
        let find = |ignored_bits: u8, byte: u8| {
            let mask =
                |lane: &[u8; 16]| (u8x16::from_array(*lane) | u8x16::splat(ignored_bits)).simd_eq(u8x16::splat(byte));
            lanes.iter().enumerate().fold(0, |all, (at, lane)| all | u64::from(mask(lane).to_bitmask()) << (16 * at))
        };
        // A running parity of the quotes marks the bytes inside strings.
        let parity = [1, 2, 4, 8, 16, 32].into_iter().fold(find(0, b'"'), |bits, shift| bits ^ bits << shift);
        let outside = if self.in_string { parity } else { !parity };
        // Brackets and braces differ in one bit.
        let (opening, closing) = (find(0x20, b'{') & outside, find(0x20, b'}') & outside);
        if self.escaped || self.reaches_items(opening, closing) {
            return false;
        }
        self.depth = self.depth + opening.count_ones() - closing.count_ones();
        self.in_string = outside >> 63 == 0;

        true
    }

    /// Whether the depth is ever that of the items, with brackets at these bits.
    #[inline]
    fn reaches_items(&self, opening: u64, closing: u64) -> bool {
        let each = std::iter::successors(Some(closing), |rest| Some(rest & rest.wrapping_sub(1)));
        let up_to_each = each.take_while(|rest| *rest != 0).map(|rest| rest ^ (rest - 1));
        let mut depths =
            (1..).zip(up_to_each).map(|(closed, bits)| self.depth + (opening & bits).count_ones() - closed);
        self.depth <= ITEMS_DEPTH + closing.count_ones()
            && (self.depth <= ITEMS_DEPTH || depths.any(|depth| depth == ITEMS_DEPTH))
    }

    fn step(&mut self, byte: u8, offset: u64, pieces: &mut Vec<Piece>) {
        match byte {
            b' ' | b'\t' | b'\r' => return,
            b'\n' => return self.line = self.line.saturating_add(1),
            _ if self.escaped => self.escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.escaped = byte == b'\\',
            b'{' | b'[' | b'}' | b']' | b',' => self.punctuation(byte, offset, pieces),
            _ => {}
        }
        self.recent = self.recent << 8 | u64::from(byte);
    }

    fn punctuation(&mut self, byte: u8, offset: u64, pieces: &mut Vec<Piece>) {
        let (here, after) = (Mark { offset, line: self.line }, Mark { offset: offset + 1, line: self.line });
        match (byte, self.inside) {
            (b'[', None)
                if self.depth == 1 && self.passed.is_none() && self.recent.to_be_bytes() == *br#""items":"# =>
            {
                self.inside = Some((after.offset, after));
            }
            (b',' | b']' | b'}', Some((first, item))) if self.depth == ITEMS_DEPTH => {
                pieces.push(Piece { start: item, end: offset, role: PieceRole::Item });
                (self.inside, self.passed) =
                    if byte == b',' { (Some((first, after)), None) } else { (None, Some((first, here))) };
            }
            (b'}' | b']', _) if self.depth == 1 => {
                self.finish(after.offset, pieces);
                self.document = after;
            }
            _ => {}
        }
        match byte {
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}

impl Splitter for Values {
    fn feed(&mut self, block: &[u8], offset: u64, pieces: &mut Vec<Piece>) -> usize {
        let backslash_from = |from: usize| memchr::memchr(b'\\', &block[from..]).map_or(block.len(), |at| from + at);
        let (mut done, mut backslash) = (0, backslash_from(0));
        while done < block.len() {
            if backslash < done {
                backslash = backslash_from(done);
            }
            let chunks = block[done..backslash].as_chunks().0;
            let skipped = done + 64 * chunks.iter().take_while(|chunk| self.skip(chunk)).count();
            self.line = self.line.saturating_add(count_lines(&block[done..skipped]));
            done = block.len().min(skipped + 64);
            (skipped..done).for_each(|at| self.step(block[at], offset + at as u64, pieces));
        }
        block.len()
    }

    fn finish(&mut self, end: u64, pieces: &mut Vec<Piece>) {
        let role = match (self.inside.take(), self.passed.take()) {
            (Some((first, item)), _) => {
                pieces.push(Piece { start: item, end, role: PieceRole::Item });
                PieceRole::List { items: first..end }
            }
            (None, Some((first, last))) => PieceRole::List { items: first..last.offset },
            (None, None) => PieceRole::Document,
        };
        pieces.push(Piece { start: self.document, end, role });
    }

    fn pending(&self) -> Mark {
        self.inside.or(self.passed).map_or(self.document, |(_, start)| start)
    }
}
