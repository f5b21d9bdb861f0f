//! The report for programs. Each workload and each finding is one line.

use std::io::{self, Write};

use clearance_admission::Trace;
use clearance_manifest::{Location, Sources};
use clearance_model::{Object, ObjectName};
use serde::Serialize;
use serde_json::json;

use super::{
    workload::{SharedResults, TemplateJson},
    write_each,
};
use crate::{Located, Refusal, Report, assumptions};

/// The version of the report's format. Keys are only ever added within one.
const VERSION: u32 = 1;
/// Bounds the text that is held at a time, however many replicas there are.
const LONGEST_RUN: usize = 32;

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let loaded = report.loaded;
    write!(out, "{{\"version\":{VERSION},\n\"workloads\":[\n")?;
    write_workloads(report, out)?;
    write!(out, "\n],\n\"refused\":[\n")?;
    write_each(&report.refused(), b",\n", out, |(object, trace), out| {
        Ok(serde_json::to_writer(out, &RefusedJson::new(object, trace, &loaded.sources))?)
    })?;
    write!(out, "\n],\n\"removed\":[\n")?;
    write_each(&report.removed, b",\n", out, |removed, out| Ok(serde_json::to_writer(out, removed)?))?;
    for (key, findings) in [("findings", &report.findings), ("waived", &report.waived)] {
        write!(out, "\n],\n\"{key}\":[\n")?;
        write_each(findings, b",\n", out, |finding, out| write_finding(finding, &loaded.sources, out))?;
    }
    let errors =
        loaded.errors.iter().map(|error| json!({"file": error.file, "line": error.line, "message": error.message}));
    let unrendered =
        loaded.unrendered.iter().map(|one| json!({"folder": one.folder.to_string_lossy(), "command": one.command()}));
    let summary = json!({
        "kubeVersion": loaded.cluster.kube_version.to_string(),
        "objects": loaded.objects,
        "skipped": loaded.skipped,
        "notJudged": report.unjudged(),
        "notValidated": report.survey.unvalidated,
        "assumptions": assumptions::of_run(&report.survey),
        "baselined": report.baselined,
        "unrendered": unrendered.collect::<Vec<_>>(),
    });
    writeln!(out, "\n],\n\"errors\":{},\n\"summary\":{summary}}}", errors.collect::<serde_json::Value>())
}

fn write_workloads(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let workloads: Vec<_> = report.survey.each_reported().collect();
    let runs = workloads.chunk_by(|(_, one), (_, next)| one == next).flat_map(|run| run.chunks(LONGEST_RUN));
    let shared = SharedResults::of(report.survey.reported())?;
    write_each(&runs.collect::<Vec<_>>(), b",\n", out, |run, out| {
        let judged = &report.survey.judged[run[0].1];
        let trace = &judged.trace;
        let rendered = TemplateJson::new(judged, trace, &shared)?;
        for (position, (workload, _)) in run.iter().enumerate() {
            out.extend_from_slice(if position == 0 { b"" } else { b",\n" });
            rendered.write(workload, &report.loaded.sources, out)?;
        }
        Ok(())
    })
}

#[derive(Serialize)]
struct RefusedJson<'a> {
    #[serde(flatten)]
    name: ObjectName,
    file: &'a str,
    line: u32,
    operation: &'static str,
    #[serde(flatten)]
    refusal: Option<Refusal<'a>>,
}

impl<'a> RefusedJson<'a> {
    fn new(object: &Object<()>, trace: &'a Trace<'_>, sources: &'a Sources) -> Self {
        let (file, line) = (sources.name(object.origin.source), object.origin.line);
        let refusal = trace.own_refusal().map(|(stage, denial)| Refusal::new(stage, denial));
        Self { name: object.full_name(), file, line, operation: trace.operation.name(), refusal }
    }
}

/// Findings are most of a large report, and `Serialize` would test each byte of each key for an escape.
fn write_finding(finding: &Located, sources: &Sources, out: &mut Vec<u8>) -> io::Result<()> {
    let place = |at: &Location, label: &str, out: &mut Vec<u8>| {
        write_text(r#""file":"#, sources.file(at), out)?;
        write_value(r#","line":"#, &at.line, out)?;
        write_value(r#","column":"#, &at.column, out)?;
        write_text(r#","label":"#, label, out)
    };
    write_text(r#"{"rule":"#, finding.rule.name, out)?;
    write_value(r#","severity":"#, &finding.severity, out)?;
    write_text(r#","message":"#, &finding.message, out)?;
    write_text(r#","help":"#, &finding.help, out)?;
    out.push(b',');
    place(&finding.location, &finding.label.text, out)?;
    write_text(r#","object":{"kind":"#, finding.object.kind, out)?;
    write_text(r#","namespace":"#, &finding.object.namespace, out)?;
    write_text(r#","name":"#, &finding.object.name, out)?;
    out.extend_from_slice(br#"},"related":["#);
    for (position, (label, location)) in finding.related().enumerate() {
        out.extend_from_slice(if position == 0 { b"{" } else { b",{" });
        place(location, &label.text, out)?;
        out.push(b'}');
    }
    write_value(r#"],"notes":"#, &finding.notes, out)?;
    if let Some(reason) = &finding.waiver {
        write_text(r#","reason":"#, reason, out)?;
    }
    out.write_all(b"}")
}

#[inline]
fn write_value(before: &str, value: &(impl Serialize + ?Sized), out: &mut Vec<u8>) -> io::Result<()> {
    out.extend_from_slice(before.as_bytes());
    Ok(serde_json::to_writer(out, value)?)
}

#[inline]
fn write_text(before: &str, text: &str, out: &mut Vec<u8>) -> io::Result<()> {
    // Without an early exit, the processor tests many bytes at a time.
    if text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        return write_value(before, text, out);
    }
    out.extend_from_slice(before.as_bytes());
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.write_all(b"\"")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_text_is_written_as_the_library_writes_it() {
        for letter in ('\0'..='\u{ff}').chain(['€']) {
            let (text, mut written) = (format!("long enough for many bytes at a time{letter}"), Vec::new());
            super::write_text("", &text, &mut written).unwrap();
            assert_eq!(written, serde_json::to_vec(&text).unwrap());
        }
    }
}
