//! A workload's path as text: a section for each gate.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anstyle::{AnsiColor, Style};
use clearance_admission::{
    FieldChange, PolicyOutcome, StageName,
    pod_security::{Basis, Exemption},
    scc,
    scc::SccOutcome,
    stages,
};
use clearance_model::level::Mode;
use itertools::Itertools;
use serde_json::Value;

use super::{CandidateResult, Explanation, Remark};
use crate::output::{escape::inert, node, start};

const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::Red.on_default();

/// Indented lines that may hold users' text.
pub(super) struct Page<'o> {
    out: &'o mut dyn Write,
    colour: bool,
}

impl Page<'_> {
    pub fn styled(&mut self, depth: usize, style: Style, text: impl Display) -> io::Result<()> {
        let style = if self.colour { style } else { Style::new() };
        writeln!(self.out, "{:indent$}{style}{}{style:#}", "", inert(&text.to_string()), indent = 2 * depth)
    }

    pub fn line(&mut self, depth: usize, text: impl Display) -> io::Result<()> {
        self.styled(depth, Style::new(), text)
    }

    pub fn heading(&mut self, text: impl Display) -> io::Result<()> {
        writeln!(self.out)?;
        self.styled(0, Style::new().bold(), text)
    }

    pub fn remark(&mut self, depth: usize, remark: &Remark) -> io::Result<()> {
        match remark.file.as_ref().zip(remark.line) {
            Some((file, line)) => self.line(depth, format_args!("{} ({file}:{line})", remark.text)),
            None => self.line(depth, &remark.text),
        }
    }
}

pub(super) fn write(path: &Explanation<'_>, colour: bool, out: &mut dyn Write) -> io::Result<()> {
    let (page, workload, trace) = (&mut Page { out, colour }, path.judged.workload, &path.trace);
    let (file, line) = (path.sources.name(workload.origin.source), workload.origin.line);
    page.styled(0, Style::new().bold(), format_args!("{} ({file}:{line})", workload.full_name()))?;
    operator(path, page)?;
    let anyone = if workload.built().is_some() { "the operator" } else { "any signed-in user" };
    page.line(1, format_args!("pod created by: {}", path.creator().unwrap_or(anyone)))?;
    page.line(1, format_args!("runs as service account: {}", workload.pod.service_account()))?;
    policies(path, page)?;
    mutations(path, page)?;
    additions(path, page)?;
    other_stages(path, page)?;
    if trace.passes_scc() {
        pod_security(path, page)?;
    }
    policy_results(path, page)?;
    node_gates(path, page)?;
    page.heading(match trace.admitted() {
        Some(true) => "Verdict: admitted",
        Some(false) => "Verdict: refused",
        None => "Verdict: unknown",
    })?;
    if let Some((stage, _)) = trace.refusal() {
        page.line(1, format_args!("first by: {stage}"))?;
    }
    trace.unmodelled.iter().try_for_each(|name| page.line(1, format_args!("not covered: webhook {name}")))?;
    trace.assumptions().into_iter().try_for_each(|assumption| page.line(1, format_args!("assumed: {assumption}")))
}

fn operator(path: &Explanation<'_>, page: &mut Page<'_>) -> io::Result<()> {
    super::operator::summary(path.judged).iter().try_for_each(|line| page.line(1, line))?;
    for right in &path.operator_rights {
        let (style, words) = match right.allowed {
            Some(true) => (GOOD, "may"),
            Some(false) => (BAD, "may not"),
            None => (Style::new(), "the facts do not say whether it may"),
        };
        page.styled(2, style, format_args!("{words} {}", right.action))?;
        page.remark(3, &right.reason)?;
    }
    Ok(())
}

/// The stages that have a section of their own.
const TOLD_APART: [StageName; 3] = [stages::pod_security::NAME, stages::scc::SCC_NAME, stages::scc::PSP_NAME];

/// What the other stages set, by who set it.
fn additions(path: &Explanation<'_>, page: &mut Page<'_>) -> io::Result<()> {
    let changes = path.trace.changes.iter().filter(|change| !TOLD_APART.contains(&change.stage));
    let by_maker = changes.chunk_by(|change| (change.stage, &change.policy));
    for (position, ((stage, policy), changes)) in by_maker.into_iter().enumerate() {
        if position == 0 {
            page.heading("Filled in")?;
        }
        page.line(1, policy.as_ref().map_or_else(|| stage.to_string(), |policy| format!("{stage} `{policy}`")))?;
        for FieldChange { route, after, .. } in changes {
            let name = ["name", "key"].into_iter().find_map(|key| after[key].as_str());
            match (after, name) {
                (Value::Null, _) => page.styled(2, BAD, format_args!("- {route}"))?,
                (_, Some(name)) => page.styled(2, GOOD, format_args!("+ {route}: {name}"))?,
                _ => page.styled(2, GOOD, format_args!("+ {route}: {after}"))?,
            }
        }
    }
    Ok(())
}

fn other_stages(path: &Explanation<'_>, page: &mut Page<'_>) -> io::Result<()> {
    for (stage, denial) in path.trace.refusals().filter(|(stage, _)| !TOLD_APART.contains(stage)) {
        let by = denial.policy.as_ref().map(|policy| format!(" by `{policy}`")).unwrap_or_default();
        page.heading(format_args!("{stage}: refused{by}"))?;
        if denial.grounds.is_empty() {
            page.line(1, &denial.message)?;
        }
        for ground in &denial.grounds {
            let place = path.judged.workload.pod_place(&ground.cause.route);
            page.remark(1, &Remark::new(&ground.text, Some(place), path.sources))?;
        }
    }
    let mut unknowns = path.trace.unknowns().filter(|(stage, _)| !TOLD_APART[1..].contains(stage));
    unknowns.try_for_each(|(stage, missing)| page.heading(format_args!("{stage}: the verdict depends on {missing}")))
}

/// Each of the cluster's own policies that the workload does not pass, whatever its action.
fn policy_results(path: &Explanation<'_>, page: &mut Page<'_>) -> io::Result<()> {
    for (position, result) in path.trace.policies.iter().enumerate() {
        if position == 0 {
            page.heading("Policies not passed")?;
        }
        let (style, effect) = match result.result {
            PolicyOutcome::Unknown => (Style::new(), "cannot be decided"),
            _ if result.is_enforced => (BAD, "refuses"),
            _ => (Style::new(), "warns or audits"),
        };
        page.styled(1, style, format_args!("{} `{}` {effect}", result.engine, result.policy))?;
        page.remark(2, &Remark::new(&result.message, Some(result.source.clone()), path.sources))?;
    }
    Ok(())
}

fn node_gates(path: &Explanation<'_>, page: &mut Page<'_>) -> io::Result<()> {
    if path.trace.admitted() == Some(false) {
        return Ok(());
    }
    let gates = [
        ("Start", "no containers", path.trace.passes_scc().then(|| start::lines(path.judged))),
        ("Volume ownership", "no volumes", Some(node::ownership_lines(path.judged))),
        ("SELinux", "no host paths", node::selinux_lines(path.judged)),
    ];
    for (gate, nothing, lines) in gates {
        let Some(lines) = lines else { continue };
        page.heading(if lines.is_empty() { format!("{gate}: {nothing}") } else { format!("{gate}:") })?;
        lines.iter().try_for_each(|line| page.line(1, line))?;
    }
    Ok(())
}

fn policies(path: &Explanation<'_>, page: &mut Page<'_>) -> io::Result<()> {
    let judged = path.judged;
    let Some(verdict) = &judged.trace.scc else {
        let reason = if judged.workload.pod.is_windows() { "for a Windows pod" } else { "in this namespace" };
        return scc::policy_kind(judged.view)
            .map_or(Ok(()), |policy_kind| page.heading(format_args!("{policy_kind}: skipped {reason}")));
    };
    let policy_kind = verdict.policy_kind;
    match (&verdict.outcome, verdict.winner()) {
        (_, Some(winner)) => page.heading(format_args!("{policy_kind}: {}", winner.policy.name()))?,
        (SccOutcome::Admitted(_), None) => {
            let name = path.trace.policy_name().unwrap_or("not recorded");
            return page.heading(format_args!("{policy_kind}: {name}, through whoever created this running pod"));
        }
        (SccOutcome::Refused, _) => page.heading(format_args!("{policy_kind}: refused"))?,
        _ => page.heading(format_args!("{policy_kind}: {}", verdict.message()))?,
    }
    for candidate in &path.candidates {
        let (style, words) = match candidate.result {
            CandidateResult::Chosen => (GOOD, "admits the pod"),
            CandidateResult::Refuses => (BAD, "refuses the pod"),
            CandidateResult::Mutates => (Style::new(), "would change the pod, and is skipped"),
            CandidateResult::NotUsable | CandidateResult::NotTried => continue,
        };
        page.styled(1, style, format_args!("{} {words}", candidate.policy))?;
        let grant = candidate.grant.iter().filter(|_| candidate.result == CandidateResult::Chosen);
        grant.chain(&candidate.objections).try_for_each(|remark| page.remark(2, remark))?;
    }
    let untried = if verdict.submitted.required_scc().is_some() {
        "usable, but not the required SCC"
    } else {
        "usable, but later in the order"
    };
    for (fate, words) in [
        (CandidateResult::NotTried, untried),
        (CandidateResult::NotUsable, "not usable by the service account or the creator"),
    ] {
        let names = path
            .candidates
            .iter()
            .filter(|candidate| candidate.result == fate)
            .map(|candidate| candidate.policy)
            .join(", ");
        if !names.is_empty() {
            page.line(1, format_args!("{words}: {names}"))?;
        }
    }
    if verdict.allowed() != Some(false) && (verdict.allowed().is_some() || judged.workload.built().is_none()) {
        return Ok(());
    }
    if let Some((least, objections)) = judged.least_reachable(verdict).filter(|(_, all)| !all.is_empty()) {
        let edits = objections.iter().filter_map(|one| one.cause.advice()).unique().join(", and ");
        page.line(1, format_args!("the least that would admit it after edits: {}; {edits}", least.name()))?;
    }
    let least = verdict.least_admitting(judged.view);
    least.map_or(Ok(()), |least| page.line(1, format_args!("the least that would admit it: {}", least.name())))
}

fn mutations(path: &Explanation<'_>, page: &mut Page<'_>) -> io::Result<()> {
    if !path.mutations.is_empty() {
        page.heading("Changes to the pod")?;
    }
    for mutation in &path.mutations {
        for (sign, style, value) in [('-', BAD, &mutation.before), ('+', GOOD, &mutation.after)] {
            if *value != Value::Null {
                page.styled(1, style, format_args!("{sign} {}: {value}", mutation.field))?;
            }
        }
    }
    Ok(())
}

fn pod_security(path: &Explanation<'_>, page: &mut Page<'_>) -> io::Result<()> {
    let verdict = &path.judged.pod_security;
    let modes = verdict.policy.modes;
    page.heading(match verdict.exemption {
        Some(Exemption::Namespace) => "Pod Security: the namespace is exempt",
        Some(Exemption::Disabled) => "Pod Security: the plugin is off",
        Some(Exemption::User) => "Pod Security: the creator is exempt",
        Some(Exemption::RuntimeClass) => "Pod Security: the runtime class is exempt",
        None if verdict.allowed() => "Pod Security: allowed",
        None => "Pod Security: refused",
    })?;
    let basis = match verdict.policy.basis {
        Basis::Requested => "--level",
        Basis::Label => "the namespace's label",
        Basis::Synchronised => "label synchronisation",
        Basis::Configuration(_) => "the cluster's configuration",
        Basis::Default => "default",
    };
    page.line(1, format_args!("needs {}; {} is enforced, by {basis}", verdict.least_level, modes.enforce))?;
    for mode in [Mode::Enforce, Mode::Warn, Mode::Audit] {
        for violation in verdict.reported(mode, &path.judged.pod, path.judged.view.kube_version) {
            let place = violation.causes.first().map(|cause| path.judged.workload.pod_place(&cause.route));
            page.remark(1, &Remark::new(format_args!("{mode} {}: {violation}", modes[mode]), place, path.sources))?;
        }
    }
    Ok(())
}
