//! Aligned columns.

use std::io::{self, Write};

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::escape::inert;

/// One long name should not push every other row apart.
const WIDEST_COLUMN: usize = 64;

/// A table whose cells may hold users' text.
pub struct Table {
    rows: Vec<(Vec<String>, Style)>,
}

impl Table {
    /// A table with these column titles.
    pub fn new<T: AsRef<str>>(titles: impl IntoIterator<Item = T>) -> Self {
        let mut table = Self { rows: Vec::new() };
        table.styled_row(titles, Style::new().bold());
        table
    }

    /// Adds a row.
    pub fn row<T: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = T>) {
        self.styled_row(cells, Style::new());
    }

    /// Adds a row that has `style` where there is colour.
    pub(crate) fn styled_row<T: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = T>, style: Style) {
        self.rows.push((cells.into_iter().map(|cell| inert(cell.as_ref()).into_owned()).collect(), style));
    }

    /// Writes the titles and the rows.
    pub fn write(&self, colour: bool, out: &mut dyn Write) -> io::Result<()> {
        let width = |column: usize| {
            let cells = self.rows.iter().filter_map(|(cells, _)| cells.get(column));
            cells.map(|cell| cell.width()).max().unwrap_or(0).min(WIDEST_COLUMN)
        };
        let widths: Vec<_> = (0..self.rows[0].0.len()).map(width).collect();
        for (cells, style) in &self.rows {
            let mut line = String::new();
            for (cell, width) in cells.iter().zip(&widths) {
                line.push_str(cell);
                line.extend(std::iter::repeat_n(' ', width.saturating_sub(cell.width()) + 2));
            }
            let style = if colour { *style } else { Style::new() };
            writeln!(out, "{style}{}{style:#}", line.trim_end())?;
        }
        Ok(())
    }
}
