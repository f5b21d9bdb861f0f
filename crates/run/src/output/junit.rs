//! The report as JUnit XML. Each finding is a test, and so is each workload without one.

use std::io::{self, Write};

use clearance_rules::finding::Severity;
use foldhash::HashSet;
use itertools::Itertools;

use super::{escape::inert, text};
use crate::Report;

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (sources, errors) = (&report.loaded.sources, &report.loaded.errors);
    // Escaping would disguise a value.
    let xml = |text: &str| escaped(&inert(&report.loaded.mask.hide(text)));
    let failing = report.findings.iter().filter(|one| one.severity == Severity::Error);
    let failing: HashSet<_> = failing.map(|one| one.label.place.origin).collect();
    let passing = report.survey.reported().filter(|judged| !failing.contains(&judged.workload.origin)).collect_vec();
    let is_open = |admitted: Option<bool>| admitted != Some(true);
    let (tests, failures) = (errors.len() + report.findings.len() + passing.len(), report.count(Severity::Error));
    let skipped = report.findings.len() - failures + passing.iter().filter(|one| is_open(one.trace.admitted())).count();
    let counts = format!(
        r#"name="clearance" tests="{tests}" failures="{failures}" errors="{}" skipped="{skipped}""#,
        errors.len()
    );
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n<testsuite {counts}>")?;
    let mut case = |class: &str, name: &str, file: &str, result: &str| {
        writeln!(
            out,
            r#"<testcase classname="{}" name="{}" file="{}">{result}</testcase>"#,
            xml(class),
            xml(name),
            xml(file)
        )
    };
    for error in errors {
        case(
            "unreadable-input",
            &error.file,
            &error.file,
            &format!(r#"<error message="{}"/>"#, xml(&error.to_string())),
        )?;
    }
    for one in &report.findings {
        let (file, element) =
            (sources.file(&one.location), if one.severity == Severity::Error { "failure" } else { "skipped" });
        let body = one.paragraphs().iter().map(|line| xml(line)).join("\n");
        let result = format!(r#"<{element} message="{}: {}">{body}</{element}>"#, one.severity, xml(&one.message));
        case(
            one.rule.name,
            &format!("{} ({file}:{}:{})", one.object, one.location.line, one.location.column),
            file,
            &result,
        )?;
    }
    for judged in passing {
        let result =
            if is_open(judged.trace.admitted()) { r#"<skipped message="not admitted, or unknown"/>"# } else { "" };
        let name = format!("{} in {}", text::name(judged), judged.workload.namespace());
        case("workload", &name, sources.name(judged.workload.origin.source), result)?;
    }
    writeln!(out, "</testsuite>\n</testsuites>")
}

fn escaped(text: &str) -> String {
    let entities = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\u{fffe}', "\u{fffd}"),
        ('\u{ffff}', "\u{fffd}"),
    ];
    entities.iter().fold(text.into(), |text, (sign, entity)| text.replace(*sign, entity))
}
