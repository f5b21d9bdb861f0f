//! Renderers, a file for each format.

mod abridged;
pub mod access;
mod access_report;
pub mod chain;
pub mod escape;
mod github;
mod gitlab;
mod html;
mod json;
mod junit;
mod markdown;
pub mod mask;
pub mod node;
mod sarif;
pub mod screen;
pub(crate) mod snippet;
mod start;
pub mod table;
mod text;
pub mod why;
mod workload;

use std::io::{self, Write};

pub use markdown::HEADING as MARKDOWN_HEADING;
use rayon::prelude::*;
use screen::{Screen, Syntax};
use serde::Deserialize;
pub use text::Detail;

use crate::Report;

/// A format for `check`'s report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Text,
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations for GitHub Actions
    Github,
    /// One self-contained page
    Html,
    /// JUnit XML, for the test reports of any CI system
    Junit,
    /// GitLab's Code Quality report
    Gitlab,
    /// A short summary, for a pull request's comment
    Markdown,
}

impl Format {
    pub fn syntax(self) -> Syntax {
        match self {
            Self::Text | Self::Github | Self::Junit | Self::Markdown => Syntax::Text,
            Self::Json | Self::Sarif | Self::Gitlab => Syntax::Json,
            Self::Html => Syntax::Page,
        }
    }
}

/// Writes `report`. Only text has colour.
pub fn write(report: &Report<'_>, format: Format, colour: bool, out: &mut dyn Write) -> io::Result<()> {
    let mut screen = Screen::new(out, &report.loaded.mask, format.syntax());
    write_unscreened(report, format, Detail::Brief, colour, &mut screen).and_then(|()| screen.flush())
}

/// For an `out` that is a [`Screen`] already.
pub fn write_unscreened(
    report: &Report<'_>,
    format: Format,
    detail: Detail,
    colour: bool,
    out: &mut dyn Write,
) -> io::Result<()> {
    match format {
        Format::Text => text::write(report, detail, colour, out),
        Format::Json => json::write(report, out),
        Format::Sarif => sarif::write(report, out),
        Format::Github => github::write(report, out),
        Format::Junit => junit::write(report, out),
        Format::Gitlab => gitlab::write(report, out),
        Format::Markdown => markdown::write(report, out),
        Format::Html => html::check::write(report, out),
    }
}

/// Writes `items` between separators, rendering them on all cores but holding only some at a time.
fn write_each<T: Sync>(
    items: &[T],
    separator: &[u8],
    out: &mut dyn Write,
    render: impl Fn(&T, &mut Vec<u8>) -> io::Result<()> + Sync,
) -> io::Result<()> {
    let mut skip = separator.len();
    for batch in items.chunks(1024) {
        let parts = batch.par_chunks(32).map(|some| {
            let mut bytes = Vec::with_capacity(some.len() * 1024);
            for item in some {
                bytes.extend_from_slice(separator);
                render(item, &mut bytes)?;
            }
            Ok(bytes)
        });
        for part in parts.collect::<io::Result<Vec<_>>>()? {
            out.write_all(&part[std::mem::take(&mut skip)..])?;
        }
    }
    Ok(())
}
