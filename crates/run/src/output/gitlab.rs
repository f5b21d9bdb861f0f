//! The report as GitLab's Code Quality, which a merge request shows beside its lines.

use std::io::{self, Write};

use clearance_rules::finding::Severity;
use foldhash::HashMap;
use itertools::Itertools;
use serde_json::json;

use crate::Report;

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let of_errors = report.loaded.errors.iter().map(|error| {
        (
            "unreadable-input",
            "blocker",
            error.message.clone(),
            &*error.file,
            error.line.unwrap_or(1),
            format!("{} {}", error.file, error.message),
        )
    });
    let of_findings = report.findings.iter().map(|one| {
        let severity = match one.severity {
            Severity::Error => "critical",
            Severity::Warning => "minor",
            Severity::Note => "info",
        };
        let file = report.loaded.sources.file(&one.location);
        (
            one.rule.name,
            severity,
            one.paragraphs().join("\n"),
            file,
            one.location.line,
            format!("{file} {}", one.identity()),
        )
    });
    // GitLab shows only one of those that share a fingerprint.
    let mut seen = HashMap::<String, usize>::default();
    let issues = of_errors.chain(of_findings).map(|(rule, severity, description, path, line, identity)| {
        let fingerprint = format!("{identity} {}", seen.entry(identity.clone()).and_modify(|count| *count += 1).or_default());
        let location = json!({"path": path, "lines": {"begin": line}});
        json!({"check_name": rule, "severity": severity, "description": description, "fingerprint": fingerprint, "location": location})
    });
    writeln!(out, "[\n{}\n]", issues.format(",\n"))
}
