//! The page of `check`. `check_rows.js` reads these rows.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use clearance_admission::{Trace, pod_security};
use clearance_cluster::Cluster;
use clearance_manifest::{Excerpt, Location, Sources};
use clearance_plans::migrate::labels;
use clearance_rules::{finding::Label, survey::Judged};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::{
    gates::{self, State},
    page::{self, Pool},
    tables::{self, Table},
    unjudged,
};
use crate::{
    Located, Report,
    output::{escape::inert, start, text},
};

/// How many places of one finding are shown.
const PLACES: usize = 12;

/// A number is a position in `texts`, unless it is said otherwise.
#[derive(Serialize)]
struct Data {
    total: String,
    platform: String,
    /// Name, namespace, verdict, level needed, level enforced, policy, place, operation and the kind of an operator's
    /// resource; replicas; positions in `gates`; the names of what it stands for, one on a line.
    workloads: Vec<(Vec<usize>, usize, Vec<usize>, String)>,
    /// Name, level enforced, strictest level possible, and why `migrate labels` leaves it alone.
    namespaces: Vec<Vec<usize>>,
    /// Row, name and summary; state; lines.
    gates: Vec<(Vec<usize>, State, Vec<usize>)>,
    findings: Vec<FindingRow>,
    /// The summary and the explanation of each.
    rules: BTreeMap<&'static str, [&'static str; 2]>,
    tables: Vec<Table>,
    notes: Vec<String>,
    texts: Vec<String>,
}

/// Severity, rule, object, namespace, message, help, command and source; notes; each place's line and texts; positions in
/// `workloads`.
type FindingRow = (Vec<usize>, Vec<usize>, Vec<(u32, Vec<usize>)>, Vec<usize>);

pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let (cluster, sources) = (&report.loaded.cluster, &report.loaded.sources);
    let (mut texts, mut known_gates, mut workloads) = (Pool::<String>::default(), Pool::default(), Vec::new());
    let traced = report.survey.reported().collect_vec();
    let mut members = members(report);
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
            workloads.push((texts.texts(cells), judged.replicas, path, members.next().unwrap_or_default()));
        }
    }
    let positions = traced.iter().enumerate().map(|(at, judged)| (judged.workload.origin, at)).into_group_map();
    let findings = report.findings.iter().map(|one| {
        let of_object = positions.get(&one.label.place.origin).map_or(&[][..], Vec::as_slice);
        finding(one, concerned(one, of_object, &traced), sources, &mut texts)
    });
    let findings = findings.collect();
    let kubernetes = format!("Kubernetes {}", cluster.kube_version);
    let assumed = report.assumptions().map(String::from).chain(crate::assumptions::of_run(&report.survey));
    let assumed = assumed.map(|assumption| format!("assumed: {assumption}"));
    let data = Data {
        total: text::total(report),
        platform: cluster.settings.openshift().map_or(kubernetes, |release| format!("OpenShift {release}")),
        workloads,
        namespaces: namespaces(cluster, &mut texts),
        gates: known_gates.into_list(),
        findings,
        rules: report.findings.iter().map(|one| (one.rule.name, [one.rule.summary, one.rule.explanation])).collect(),
        tables: tables::all(report, &unjudged::all(report.loaded), &mut texts),
        notes: report.loaded.errors.iter().map(|error| format!("not read: {error}")).chain(assumed).collect(),
        texts: texts.into_list(),
    };
    let modules = [include_str!("check_rows.js"), include_str!("check_details.js"), include_str!("check.js")];
    page::write("check", &modules, &data, out)
}

/// For each row of workloads, the names in it that its title does not show.
fn members<'r>(report: &'r Report<'_>) -> impl Iterator<Item = String> + 'r {
    let all = &report.survey.judged;
    let mut names = vec![Vec::new(); all.len()];
    for (workload, at) in report.survey.each_reported().filter(|(_, at)| all[*at].replicas > 1) {
        names[at].push(workload.name());
    }
    let reported = all.iter().zip(names).filter(|(judged, _)| judged.is_reported());
    reported.map(|(_, names)| names.into_iter().map(inert).join("\n"))
}

/// An operator may make several workloads of one object. A finding is about those whose part of the object holds its
/// field, or else about all.
fn concerned(finding: &Located, of_object: &[usize], traced: &[&Judged<'_>]) -> Vec<usize> {
    let depth = |at: &usize| {
        let part = &traced[*at].workload.built()?.part.0;
        finding.label.place.route.0.starts_with(part).then_some(part.len())
    };
    of_object.iter().copied().max_set_by_key(depth)
}

fn namespaces(cluster: &Cluster, texts: &mut Pool<String>) -> Vec<Vec<usize>> {
    let rows = labels::namespaces(cluster).into_iter().map(|one| {
        let enforced = match pod_security::exemption(cluster.view(), &one.name, None, &Default::default()) {
            Some(_) => "exempt".into(),
            None => cluster.settings.level.map_or(one.current, |standard| standard.level).to_string(),
        };
        texts.texts([&one.name, &enforced, &one.recommended.to_string(), one.left_alone.unwrap_or_default()])
    });
    rows.collect()
}

fn cells(judged: &Judged<'_>, trace: &Trace<'_>, sources: &Sources) -> [String; 9] {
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
        trace.operation.name().to_lowercase(),
        workload.operated.as_ref().map_or("", |operated| operated.kind).into(),
    ]
}

fn finding(one: &Located, workloads: Vec<usize>, sources: &Sources, texts: &mut Pool<String>) -> FindingRow {
    let (severity, object) = (one.severity.to_string(), format!("{}/{}", one.object.kind, one.object.name));
    let source = sources.name(one.label.place.origin.source);
    let (namespace, (help, command)) = (&one.object.namespace, one.help_and_command());
    let cells = texts.texts([&severity, one.rule.name, &object, namespace, &one.message, help, command, source]);
    let place = |(label, at): (&Label, &Location)| {
        let parts = at
            .excerpt
            .as_deref()
            .map(|Excerpt { text, span }| [&text[..span.start], &text[span.clone()], &text[span.end..]]);
        let parts = parts.unwrap_or_default().map(|part| part.replace('\t', " "));
        (at.line, texts.texts([sources.file(at), &label.text, &parts[0], &parts[1], &parts[2]]))
    };
    let places = [(&one.label, &one.location)].into_iter().chain(one.related()).take(PLACES).map(place).collect();
    let more = (one.related_locations.len() >= PLACES)
        .then(|| format!("and {} more places", one.related_locations.len() + 1 - PLACES));
    (cells, texts.texts(one.notes.iter().chain(&more)), places, workloads)
}
