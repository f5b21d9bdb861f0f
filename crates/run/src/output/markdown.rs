//! A short summary of the report, for a pull request's comment or a job's summary.

use std::{
    cmp::Reverse,
    io::{self, Write},
};

use clearance_model::wording::counted;
use clearance_rules::finding::Severity;
use itertools::Itertools;

use super::{abridged, escape::inert, text};
use crate::Report;

/// GitHub takes 65,536 characters in a comment.
const MOST_ITEMS: usize = 20;
const MOST_LETTERS: usize = 500;
pub const HEADING: &str = "### clearance";

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let sources = &report.loaded.sources;
    let code = |text: &str| code(&inert(&report.loaded.mask.hide(text)));
    writeln!(out, "{HEADING}\n\n{}\n", text::total(report))?;
    let unread = report.loaded.errors.iter().map(|error| format!("**not read** {}", code(&error.to_string())));
    let told = report.findings.iter().filter(|one| one.severity > Severity::Note);
    let causes = abridged::by_cause(told, sources).into_iter().sorted_by_key(|same| Reverse(same[0].severity));
    let findings = causes.map(|same| {
        let (first, more) = (same[0], same.len() - 1);
        let place = code(&format!("{}:{}", sources.file(&first.location), first.location.line));
        let others =
            if more == 0 { String::new() } else { format!(", and the same in {}", counted(more, "other object")) };
        format!(
            "**{}** `{}` at {place}{others}\n  - {}\n  - help: {}",
            first.severity,
            first.rule.name,
            code(&first.message),
            code(&first.help)
        )
    });
    let removed = report.removed.iter().map(|one| format!("**removed** {}", code(&one.object.to_string())));
    let mut items = unread.chain(findings).chain(removed);
    items.by_ref().take(MOST_ITEMS).try_for_each(|item| writeln!(out, "- {item}"))?;
    match items.count() {
        0 => Ok(()),
        more => writeln!(out, "\n{more} more are in the full report."),
    }
}

/// In a code span, users' text is no markup, no link and no mention.
fn code(text: &str) -> String {
    let cut = text.char_indices().nth(MOST_LETTERS).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]));
    format!("` {} `", cut.replace('`', "'"))
}
