//! A review as CSV.

use std::io::{self, Write};

use itertools::Itertools;

use crate::output::{access_report::AccessReport, escape::inert};

const COLUMNS: [&str; 9] =
    ["section", "kind", "namespace", "name", "finding", "scope", "detail", "workloads", "change"];
/// Excel moves what does not fit in a cell to the next row.
const CELL_CHARACTERS: usize = 32_000;

pub fn write(access_report: &AccessReport<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let mut row = |cells: [&str; 9]| table.write_record(cells.map(as_text)).map_err(io_error);
    row(COLUMNS)?;
    for subject in &access_report.subjects {
        let (kind, namespace, name) = subject.principal.parts();
        let workloads = subject.workloads.iter().map(|one| format!("{} {}", one.kind, one.name)).join("; ");
        let marked = subject.change.as_ref().map_or("", |change| change.change);
        for risk in &subject.risks {
            let via = risk.via.iter().map(|line| line.with_place()).join("; ");
            row(["subject", kind, namespace, name, &risk.risk.to_string(), risk.scope, &via, &workloads, marked])?;
        }
        if subject.risks.is_empty() {
            row(["subject", kind, namespace, name, "", "", &subject.bindings.iter().join("; "), &workloads, marked])?;
        }
        for (word, all) in subject.change.iter().flat_map(|change| [("gained", &change.gained), ("lost", &change.lost)])
        {
            all.iter().try_for_each(|what| row(["change", kind, namespace, name, what, "", "", "", word]))?;
        }
    }
    for one in &access_report.unused {
        row(["unused", one.kind, one.namespace, one.name, &one.reason.to_string(), "", &one.message, "", ""])?;
    }
    access_report.notes.iter().try_for_each(|note| row(["note", "", "", "", "", "", note, "", ""]))?;
    table.flush()
}

/// Keeps the kind, so that a reader that has gone is still no failure.
fn io_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// A spreadsheet takes a cell that starts with an apostrophe for neither a formula nor a number or date.
fn as_text(cell: &str) -> String {
    let mut text = inert(cell).into_owned();
    if let Some((end, _)) = text.char_indices().nth(CELL_CHARACTERS) {
        text.replace_range(end.., "…");
    }
    let starts_badly = text.trim_start().starts_with(|c: char| "=+-@＝＋－＠".contains(c) || c.is_ascii_digit());
    if starts_badly { format!("'{text}") } else { text }
}
