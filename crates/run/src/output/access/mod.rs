//! The formats of `access`.

mod spreadsheet;
mod text;

use std::io::{self, Write};

pub use super::access_report::AccessReport;
use super::{html, screen::Syntax, write_each};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    /// A row for each risk and each unused thing
    Csv,
    /// One self-contained page
    Html,
}

impl Format {
    pub fn syntax(self) -> Syntax {
        match self {
            Self::Text | Self::Csv => Syntax::Text,
            Self::Json => Syntax::Json,
            Self::Html => Syntax::Page,
        }
    }
}

impl AccessReport<'_> {
    /// Only text has colour, or is ever brief.
    pub fn write(&self, format: Format, is_verbose: bool, colour: bool, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => text::write(self, is_verbose, colour, out),
            Format::Json => self.write_json(out),
            Format::Csv => spreadsheet::write(self, out),
            Format::Html => html::access::write(self, out),
        }
    }

    /// Each subject and each unused thing is one line.
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{{\"version\":1,\n\"subjects\":[\n")?;
        write_each(&self.subjects, b",\n", out, |row, out| Ok(serde_json::to_writer(out, row)?))?;
        write!(out, "\n],\n\"unused\":[\n")?;
        write_each(&self.unused, b",\n", out, |row, out| Ok(serde_json::to_writer(out, row)?))?;
        writeln!(out, "\n],\n\"notes\":{}}}", serde_json::to_string(&self.notes)?)
    }
}
