//! Splits YAML at `---` lines, as `kubectl` does, and a large list at its items.

use super::{Mark, Piece, PieceRole, Splitter};

#[derive(Clone, Copy)]
enum List {
    NotSeen,
    /// After the line `items:`.
    Announced,
    Inside {
        first: u64,
        indent: usize,
        item: Mark,
    },
    Passed {
        first: u64,
        end: Mark,
    },
}

pub(super) struct Documents {
    split_lists: bool,
    size: u64,
    document: Mark,
    list: List,
    line: u32,
    /// The block starts inside a line that was longer than the one before.
    inside_line: bool,
}

impl Documents {
    pub fn new(split_lists: bool, size: u64) -> Self {
        Self { split_lists, size, document: Mark::START, list: List::NotSeen, line: 1, inside_line: false }
    }

    fn take_line(&mut self, text: &[u8], offset: u64, pieces: &mut Vec<Piece>) {
        let here = Mark { offset, line: self.line };
        if let Some(rest) = text.strip_prefix(b"---") {
            self.finish(offset, pieces);
            self.document = Mark { offset: offset + text.len() as u64, line: self.line.saturating_add(1) };
            if !is_blank(rest) {
                pieces.push(Piece { start: here, end: self.document.offset, role: PieceRole::BadSeparator });
            }
        } else if self.split_lists {
            self.follow_list(text, here, pieces);
        }
    }

    fn follow_list(&mut self, text: &[u8], here: Mark, pieces: &mut Vec<Piece>) {
        let is_dash = |column: usize| {
            text.get(column) == Some(&b'-')
                && text.get(column + 1).is_none_or(u8::is_ascii_whitespace)
                && text[..column].iter().all(|byte| *byte == b' ')
        };
        self.list = match self.list {
            List::Inside { first, indent, item } => {
                let next = match is_dash(indent) {
                    true => List::Inside { first, indent, item: here },
                    false if text.starts_with(b" ") || is_blank(text) => return,
                    false => List::Passed { first, end: here },
                };
                pieces.push(Piece { start: item, end: here.offset, role: PieceRole::Item });
                next
            }
            List::NotSeen if text.strip_prefix(b"items:").is_some_and(is_blank) => List::Announced,
            List::Announced if !is_blank(text) => {
                let indent = text.len() - text.trim_ascii_start().len();
                if is_dash(indent) { List::Inside { first: here.offset, indent, item: here } } else { List::NotSeen }
            }
            unchanged => unchanged,
        };
    }
}

fn is_blank(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [] | [b'#', ..])
}

impl Splitter for Documents {
    fn feed(&mut self, block: &[u8], offset: u64, pieces: &mut Vec<Piece>) -> usize {
        let mut start = 0;
        for newline in memchr::memchr_iter(b'\n', block) {
            if !std::mem::take(&mut self.inside_line) {
                self.take_line(&block[start..=newline], offset + start as u64, pieces);
            }
            self.line = self.line.saturating_add(1);
            start = newline + 1;
        }
        let is_last = offset + block.len() as u64 == self.size;
        if start == block.len() || (start > 0 && !is_last) {
            return start;
        }
        if !std::mem::replace(&mut self.inside_line, true) {
            self.take_line(&block[start..], offset + start as u64, pieces);
        }
        block.len()
    }

    fn finish(&mut self, end: u64, pieces: &mut Vec<Piece>) {
        let role = match std::mem::replace(&mut self.list, List::NotSeen) {
            List::Inside { first, item, .. } => {
                pieces.push(Piece { start: item, end, role: PieceRole::Item });
                PieceRole::List { items: first..end }
            }
            List::Passed { first, end } => PieceRole::List { items: first..end.offset },
            List::NotSeen | List::Announced => PieceRole::Document,
        };
        if end > self.document.offset {
            pieces.push(Piece { start: self.document, end, role });
        }
    }

    fn pending(&self) -> Mark {
        match self.list {
            List::Inside { item: start, .. } | List::Passed { end: start, .. } => start,
            List::NotSeen | List::Announced => self.document,
        }
    }
}
