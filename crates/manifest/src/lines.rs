//! From a position in a text to its line and column.

use std::ops::Range;

use crate::text::count_lines;

/// Where the lines of a piece start.
pub(crate) struct Lines<'t> {
    text: &'t str,
    starts: Vec<usize>,
    is_ascii: bool,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut starts = Vec::with_capacity(count_lines(text.as_bytes()) as usize + 1);
        starts.push(0);
        starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1));
        Self { text, starts, is_ascii: text.is_ascii() }
    }

    /// The index of the line that holds `offset`.
    pub fn index(&self, offset: usize) -> u32 {
        self.starts.partition_point(|start| *start <= offset) as u32 - 1
    }

    /// That, and the line's span without its line end.
    pub fn around(&self, offset: usize) -> (u32, Range<usize>) {
        let index = self.index(offset) as usize;
        let (start, next) = (self.starts[index], self.starts.get(index + 1).copied().unwrap_or(self.text.len()));
        (index as u32, start..start + self.text[start..next].trim_end().len())
    }

    pub fn column(&self, line_start: usize, offset: usize) -> u32 {
        1 + if self.is_ascii { offset - line_start } else { self.text[line_start..offset].chars().count() } as u32
    }
}
