//! The report as workflow commands, which GitHub Actions shows beside the lines of a pull request.

use std::io::{self, Write};

use clearance_rules::finding::Severity;
use itertools::Itertools;

use super::{escape::inert, text};
use crate::Report;

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    // Escaping would disguise a value.
    let data = |text: &str| data(&report.loaded.mask.hide(text));
    for error in &report.loaded.errors {
        let (file, line) = (property(&error.file), error.line.unwrap_or(1));
        writeln!(out, "::error file={file},line={line},title=unreadable input::{}", data(&error.message))?;
    }
    for finding in &report.findings {
        let command = match finding.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "notice",
        };
        let at = &finding.location;
        let (file, title) = (property(report.loaded.sources.file(at)), finding.rule.name);
        let body = finding.paragraphs().iter().map(|line| data(line)).join("%0A");
        writeln!(out, "::{command} file={file},line={},col={},title={title}::{body}", at.line, at.column)?;
    }
    writeln!(out, "{}", text::total(report))
}

fn data(text: &str) -> String {
    inert(text).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
