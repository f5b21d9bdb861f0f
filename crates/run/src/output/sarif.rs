//! The report as SARIF 2.1.0.

use std::io::{self, Write};

use clearance_manifest::Location;
use clearance_rules as rules;
use clearance_rules::finding::Rule;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::write_each;
use crate::{Loaded, Located, Report};

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let tool = json!({"driver": {
        "name": "clearance",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": rules::all().map(describe).collect::<Value>(),
    }});
    let notifications = report.loaded.errors.iter().map(|error| {
        let location = physical(&error.file, json!({"startLine": error.line.unwrap_or(1)}));
        json!({"level": "error", "message": message(&report.loaded.mask.hide(&error.message)), "locations": [location]})
    });
    let invocation = json!({
        "executionSuccessful": report.loaded.errors.is_empty(),
        "toolExecutionNotifications": notifications.collect::<Value>(),
    });
    writeln!(out, r#"{{"$schema":"https://json.schemastore.org/sarif-2.1.0.json","version":"2.1.0","runs":[{{"#)?;
    writeln!(out, r#""tool":{tool},"invocations":[{invocation}],"columnKind":"unicodeCodePoints","results":["#)?;
    let all: Vec<_> = report.findings.iter().chain(&report.waived).collect();
    write_each(&all, b",\n", out, |finding, out| Ok(serde_json::to_writer(out, &result(finding, report.loaded))?))?;
    writeln!(out, "\n]}}]}}")
}

fn describe(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.explanation},
        "help": {"text": rule.explanation, "markdown": rule.explanation},
        "defaultConfiguration": {"level": rule.severity},
    })
}

/// Messages are masked before they are escaped, which would disguise a value.
fn result(finding: &Located, Loaded { sources, mask, .. }: &Loaded) -> Value {
    let at = |at: &Location| physical(sources.file(at), json!({"startLine": at.line, "startColumn": at.column}));
    let related = finding.related().enumerate().map(|(id, (label, location))| {
        let mut related = at(location);
        (related["id"], related["message"]) = (id.into(), message(&mask.hide(&label.text)));
        related
    });
    let mut result = json!({
        "ruleId": finding.rule.name,
        "level": finding.severity,
        "message": message(&mask.hide(&finding.paragraphs().join("\n"))),
        "locations": [at(&finding.location)],
        "relatedLocations": related.collect::<Value>(),
        "partialFingerprints": {"objectField/v1": finding.identity().to_string()},
    });
    if let Some(reason) = &finding.waiver {
        result["suppressions"] = json!([{"kind": "inSource", "justification": reason}]);
    }
    result
}

/// In a message, `[text](target)` is a link and `{0}` a placeholder.
fn message(text: &str) -> Value {
    let plain = text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
    json!({"text": plain.replace('{', "{{").replace('}', "}}")})
}

fn physical(file: &str, region: Value) -> Value {
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", utf8_percent_encode(&path, ESCAPED_IN_PATH));
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
}
