//! The page of `check`. `check.js` reads these rows.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use clearance_admission::Trace;
use clearance_manifest::{Excerpt, Location, Sources};
use clearance_rules::{finding::Label, survey::Judged};
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::{
    gates::{self, State},
    page::{self, Pool},
    tables::{self, Table},
};
use crate::{
    Located, Report,
    output::{start, text},
};

/// How many places of one finding are shown.
const PLACES: usize = 12;

/// A number is a position in `texts`, unless it is said otherwise.
#[derive(Serialize)]
struct Data {
    total: String,
    platform: String,
    /// Name, namespace, verdict, level needed, level enforced, policy and place; replicas; positions in `gates`.
    workloads: Vec<(Vec<usize>, usize, Vec<usize>)>,
    /// Row, name and summary; state; lines.
    gates: Vec<(Vec<usize>, State, Vec<usize>)>,
    findings: Vec<FindingRow>,
    /// The summary and the explanation of each.
    rules: BTreeMap<&'static str, [&'static str; 2]>,
    tables: Vec<Table>,
    notes: Vec<String>,
    texts: Vec<String>,
}

/// Severity, rule, object, namespace, message and help; notes; each place's line and texts; a position in `workloads`.
type FindingRow = (Vec<usize>, Vec<usize>, Vec<(u32, Vec<usize>)>, Option<usize>);

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (cluster, sources) = (&report.loaded.cluster, &report.loaded.sources);
    let (mut texts, mut known_gates, mut workloads) = (Pool::<String>::default(), Pool::default(), Vec::new());
    let traced = report.survey.reported().collect_vec();
    for some in traced.chunks(1024) {
        let described =
            some.par_iter().map(|judged| (cells(judged, &judged.trace, sources), gates::all(judged, &judged.trace)));
        for (judged, (cells, gates)) in some.iter().zip(described.collect::<Vec<_>>()) {
            let path = gates.iter().map(|gate| {
                known_gates.position((
                    texts.texts([gate.row, &gate.name, &gate.summary]),
                    gate.state,
                    texts.texts(&gate.lines),
                ))
            });
            let path = path.collect();
            workloads.push((texts.texts(cells), judged.replicas, path));
        }
    }
    let positions: HashMap<_, _> = traced.iter().enumerate().map(|(at, judged)| (judged.workload.origin, at)).collect();
    let findings = report.findings.iter().map(|one| {
        let workload = positions.get(&one.label.place.origin).copied();
        finding(one, workload, sources, &mut texts)
    });
    let findings = findings.collect();
    let kubernetes = format!("Kubernetes {}", cluster.kube_version);
    let assumed = report.assumptions().map(|assumption| format!("assumed: {assumption}"));
    let data = Data {
        total: text::total(report),
        platform: cluster.settings.openshift().map_or(kubernetes, |release| format!("OpenShift {release}")),
        workloads,
        gates: known_gates.into_list(),
        findings,
        rules: report.findings.iter().map(|one| (one.rule.name, [one.rule.summary, one.rule.explanation])).collect(),
        tables: tables::all(report),
        notes: report.loaded.errors.iter().map(|error| format!("not read: {error}")).chain(assumed).collect(),
        texts: texts.into_list(),
    };
    page::write("check", include_str!("check.js"), &data, out)
}

fn cells(judged: &Judged<'_>, trace: &Trace<'_>, sources: &Sources) -> [String; 7] {
    let (workload, standards) = (judged.workload, &judged.pod_security);
    let verdict = match trace.admitted() {
        Some(true) if start::is_stopped(judged) => "will not start",
        Some(true) => "admitted",
        Some(false) => "refused",
        None => "unknown",
    };
    let enforced =
        standards.exemption.map_or_else(|| standards.policy.modes.enforce.level.to_string(), |_| "exempt".into());
    [
        text::name(judged),
        workload.namespace().into(),
        verdict.into(),
        standards.least_level.to_string(),
        enforced,
        trace.policy_name().unwrap_or_default().into(),
        text::file(judged, sources),
    ]
}

fn finding(one: &Located, workload: Option<usize>, sources: &Sources, texts: &mut Pool<String>) -> FindingRow {
    let (severity, object) = (one.severity.to_string(), format!("{}/{}", one.object.kind, one.object.name));
    let cells = texts.texts([&severity, one.rule.name, &object, &one.object.namespace, &one.message, &one.help]);
    let place = |(label, at): (&Label, &Location)| {
        let parts = at
            .excerpt
            .as_ref()
            .map(|Excerpt { text, span }| [&text[..span.start], &text[span.clone()], &text[span.end..]]);
        let parts = parts.unwrap_or_default().map(|part| part.replace('\t', " "));
        (at.line, texts.texts([sources.file(at), &label.text, &parts[0], &parts[1], &parts[2]]))
    };
    let places = [(&one.label, &one.location)].into_iter().chain(one.related()).take(PLACES).map(place).collect();
    let more = (one.related_locations.len() >= PLACES)
        .then(|| format!("and {} more places", one.related_locations.len() + 1 - PLACES));
    (cells, texts.texts(one.notes.iter().chain(&more)), places, workload)
}
