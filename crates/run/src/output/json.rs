//! The report for programs. Each workload and each finding is one line.

use std::io::{self, Write};

use clearance_admission::Trace;
use clearance_manifest::{Location, Sources};
use clearance_model::{Object, ObjectName, Text};
use clearance_rules::finding::Severity;
use serde::Serialize;
use serde_json::json;

use super::{workload::TemplateJson, write_each};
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
        write_each(findings, b",\n", out, |finding, out| {
            Ok(serde_json::to_writer(out, &FindingJson::new(finding, &loaded.sources))?)
        })?;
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
    write_each(&runs.collect::<Vec<_>>(), b",\n", out, |run, out| {
        let judged = &report.survey.judged[run[0].1];
        let trace = &judged.trace;
        let rendered = TemplateJson::new(judged, trace)?;
        for (position, (workload, _)) in run.iter().enumerate() {
            out.extend_from_slice(if position == 0 { b"" } else { b",\n" });
            serde_json::to_writer(&mut *out, &rendered.entry(workload, &report.loaded.sources))?;
        }
        Ok(())
    })
}

#[derive(Serialize)]
pub(super) struct RefusedJson<'a> {
    #[serde(flatten)]
    name: ObjectName,
    file: &'a str,
    line: u32,
    operation: &'static str,
    #[serde(flatten)]
    refusal: Option<Refusal<'a>>,
}

impl<'a> RefusedJson<'a> {
    pub(super) fn new(object: &Object<()>, trace: &'a Trace<'_>, sources: &'a Sources) -> Self {
        let (file, line) = (sources.name(object.origin.source), object.origin.line);
        let refusal = trace.own_refusal().map(|(stage, denial)| Refusal::new(stage, denial));
        Self { name: object.full_name(), file, line, operation: trace.operation.name(), refusal }
    }
}

#[derive(Serialize)]
struct PlaceJson<'a> {
    file: &'a str,
    line: u32,
    column: u32,
    label: &'a str,
}

#[derive(Serialize)]
pub(super) struct FindingJson<'a> {
    rule: &'a str,
    severity: Severity,
    message: &'a str,
    help: &'a str,
    #[serde(flatten)]
    place: PlaceJson<'a>,
    object: &'a ObjectName,
    related: Vec<PlaceJson<'a>>,
    notes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a Text>,
}

impl<'a> FindingJson<'a> {
    pub(super) fn new(located: &'a Located, sources: &'a Sources) -> Self {
        let place = |at: &'a Location, label: &'a str| PlaceJson {
            file: sources.file(at),
            line: at.line,
            column: at.column,
            label,
        };
        let finding = &located.finding;
        Self {
            rule: finding.rule.name,
            severity: finding.severity,
            message: &finding.message,
            help: &finding.help,
            place: place(&located.location, &finding.label.text),
            object: &finding.object,
            related: located.related().map(|(label, location)| place(location, &label.text)).collect(),
            notes: &finding.notes,
            reason: finding.waiver.as_ref(),
        }
    }
}
