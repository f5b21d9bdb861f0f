//! The report for people: findings, a table of workloads, and a total.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use clearance_admission::{Trace, scc};
use clearance_manifest::Sources;
use clearance_model::{security_policy::PolicyKind, wording::counted};
use clearance_rules::{finding::Severity, survey::Judged};
use foldhash::HashSet;
use itertools::Itertools;

use super::{abridged, abridged::Abridged, escape::inert, snippet, start, table::Table, write_each};
use crate::{Report, assumptions, removed::Removed};

/// Of the table of workloads, without `--verbose`.
const MOST_ROWS: usize = 50;

/// How much is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// What needs attention.
    Brief,
    Full,
}

pub fn write(report: &Report<'_>, detail: Detail, colour: bool, out: &mut dyn Write) -> io::Result<()> {
    let sources = &report.loaded.sources;
    if detail == Detail::Full {
        write_each(&report.findings, b"", out, |one, out| {
            writeln!(out, "{}\n", snippet::render(one, sources, colour))
        })?;
    } else {
        let digest = Abridged::new(&report.findings, sources);
        write_each(&digest.full, b"", out, |(finding, more), out| {
            writeln!(out, "{}\n", snippet::render_with(finding, more.clone(), sources, colour))
        })?;
        digest.write_rest(sources, colour, out)?;
    }
    let is_abridged = abridged::is_abridged_among(&report.findings);
    let weight = |one| if is_abridged(&one) { Severity::Note } else { one.severity };
    let worst = report.findings.iter().map(|one| (one.label.place.origin, weight(one))).into_grouping_map().max();
    let is_doubted = |trace: &Trace<'_>| trace.admitted() == Some(true) && !trace.unmodelled.is_empty();
    let doubted = report.survey.reported().map(|judged| &judged.trace).filter(|trace| is_doubted(trace)).collect_vec();
    // A webhook that every pod goes through is no reason to show every pod.
    let are_many = detail == Detail::Brief && doubted.len() > abridged::FEW;
    let is_shown = |judged: &&Judged<'_>| {
        let (trace, worst) = (&judged.trace, worst.get(&judged.workload.origin));
        let needs_attention =
            trace.admitted() != Some(true) || (is_doubted(trace) && !are_many) || worst > Some(&Severity::Note);
        (worst.is_some() || !report.is_of_change) && (detail == Detail::Full || needs_attention)
    };
    let rows = counted_once(report).filter(is_shown).collect_vec();
    if !rows.is_empty() {
        let shown = if detail == Detail::Full { rows.len() } else { rows.len().min(MOST_ROWS) };
        workloads(report, &rows[..shown]).write(colour, out)?;
        if shown < rows.len() {
            writeln!(out, "and {} more; `--verbose` shows them", rows.len() - shown)?;
        }
        writeln!(out)?;
    }
    if are_many {
        let webhooks = doubted.iter().flat_map(|trace| &trace.unmodelled).unique().collect_vec();
        let webhooks = abridged::some_of(&webhooks);
        writeln!(out, "{} admitted but for webhooks, which are not modelled: {}", doubted.len(), inert(&webhooks))?;
    }
    for Removed { object, file, .. } in &report.removed {
        let cost = if object.kind == "PersistentVolumeClaim" { "; deleting a claim can delete its data" } else { "" };
        writeln!(out, "{}", inert(&format!("removed: {object}, which was in {file}{cost}")))?;
    }
    for assumption in report.assumptions().map(String::from).chain(assumptions::of_run(&report.survey)) {
        writeln!(out, "assumed: {}", inert(&assumption))?;
    }
    writeln!(out, "{}", total(report))
}

fn workloads(report: &Report<'_>, rows: &[&Judged<'_>]) -> Table {
    let policy_kind = scc::policy_kind(report.loaded.cluster.view());
    let policy_title = policy_kind.map(|policy_kind| if policy_kind == PolicyKind::Scc { "SCC" } else { "PSP" });
    let mut table = Table::new(
        ["WORKLOAD", "NAMESPACE", "LEVEL NEEDED", "ENFORCED"]
            .into_iter()
            .chain(policy_title)
            .chain(["VERDICT", "FILE"]),
    );
    for judged in rows {
        let (workload, verdict) = (judged.workload, &judged.pod_security);
        let trace = &judged.trace;
        let (word, style) = match trace.admitted() {
            Some(true) => ("admitted", Style::new()),
            Some(false) => ("refused", AnsiColor::Red.on_default()),
            None => ("unknown", AnsiColor::Yellow.on_default()),
        };
        let enforced = match verdict.exemption {
            Some(_) => "exempt".into(),
            None => verdict.policy.modes.enforce.to_string().replace(":latest", ""),
        };
        let sources = &report.loaded.sources;
        let file = file(judged, sources);
        let word = match trace.unmodelled.as_slice() {
            _ if trace.admitted() == Some(true) && start::is_stopped(judged) => format!("{word}, and will not start"),
            [first, rest @ ..] if trace.admitted() != Some(false) => {
                let more = if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
                format!("{word}, but for webhook {first}{more}")
            }
            _ if trace.admitted() != Some(true) && sources.is_test_hook(workload.origin) => {
                format!("{word}, a test hook")
            }
            _ => word.into(),
        };
        let policy = policy_kind.map(|_| match &judged.trace.scc {
            Some(_) => trace.policy_name().unwrap_or("-").into(),
            None => "skipped".into(),
        });
        let cells = [name(judged), workload.namespace().into(), verdict.least_level.to_string(), enforced];
        table.styled_row(cells.into_iter().chain(policy).chain([word, file]), style);
    }
    table
}

/// Where a workload comes from.
pub(super) fn file(judged: &Judged<'_>, sources: &Sources) -> String {
    let workload = judged.workload;
    match sources.get(workload.origin.source).filter(|source| source.is_derived()) {
        Some(source) if !source.is_rendered() => "the cluster".into(),
        Some(source) => source.name.clone(),
        None => format!("{}:{}", sources.name(workload.origin.source), workload.origin.line),
    }
}

pub(super) fn name(judged: &Judged<'_>) -> String {
    let workload = judged.workload;
    if let Some(operated) = &workload.operated {
        let part = match &operated.built {
            Some(built) => built.part_name().map(String::from),
            None if judged.replicas > 1 => Some(format!("{} pods", judged.replicas)),
            None => Some(format!("{}/{}", workload.kind, workload.name())),
        };
        return format!(
            "{}/{}{}",
            operated.kind,
            operated.name,
            part.map(|part| format!(" ({part})")).unwrap_or_default()
        );
    }
    match workload.meta.controller().filter(|_| judged.replicas > 1) {
        Some(owner) => format!("{} pods of {}/{}", judged.replicas, owner.kind, owner.name),
        None => format!("{}/{}", workload.kind, workload.name()),
    }
}

/// The workloads under review, less the running pods that only repeat the verdict on their controller.
pub(super) fn counted_once<'r, 'c>(report: &'r Report<'c>) -> impl Iterator<Item = &'r Judged<'c>> {
    let verdict = |one: &'r Judged<'c>, kind, name| (one.workload.namespace(), kind, name, one.trace.admitted());
    let controllers = report.survey.reported().filter(|one| !one.workload.is_pod());
    let controllers: HashSet<_> = controllers.map(|one| verdict(one, one.workload.kind, one.workload.name())).collect();
    report.survey.reported().filter(move |one| {
        let mut makers = one.workload.meta.controller().into_iter().flat_map(|owner| owner.lineage());
        !makers.any(|(kind, name)| controllers.contains(&verdict(one, kind, name)))
    })
}

/// The run in one line.
pub(super) fn total(report: &Report<'_>) -> String {
    let counts = counted_once(report).map(|one| (one.trace.admitted(), one.replicas)).into_grouping_map().sum();
    let with = |verdict| counts.get(&verdict).copied().unwrap_or_default();
    let [admitted, refused, unknown]: [usize; 3] = [Some(true), Some(false), None].map(with);
    let some = |count: usize, what: &str| (count > 0).then(|| format!("{count} {what}"));
    let verdicts = [some(admitted, "admitted"), some(refused, "refused"), some(unknown, "unknown")];
    let findings = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|severity| counted(report.count(severity), &severity.to_string()));
    let hidden = [some(report.waived.len(), "waived"), some(report.baselined, "in the baseline")];
    let (skipped, unread) = (report.loaded.skipped, report.loaded.errors.len());
    let (others, unvalidated) =
        (report.survey.others.iter().filter(|one| one.own_refusal().is_some()).count(), report.survey.unvalidated);
    let parts = [
        Some(format!(
            "{} among {}",
            counted(admitted + refused + unknown, "workload"),
            counted(report.loaded.objects, "object")
        )),
        Some(verdicts.into_iter().flatten().join(", ")).filter(|part| !part.is_empty()),
        Some(findings.into_iter().chain(hidden.into_iter().flatten()).join(", ")),
        (skipped > 0).then(|| format!("skipped {} without a Kubernetes object", counted(skipped, "document"))),
        (others > 0).then(|| format!("{} refused", counted(others, "other object"))),
        (unvalidated > 0)
            .then(|| format!("{} not validated, for lack of a definition", counted(unvalidated, "custom resource"))),
        some(report.unjudged(), "not judged"),
        some(unread, "could not be read"),
    ];
    parts.into_iter().flatten().join("; ")
}
