//! A workload's path through the gates, as the nodes of a graph.

use clearance_admission::{PolicyOutcome, Trace, pod_security::Exemption};
use clearance_model::{operated::Evidence, review::Operation};
use clearance_node::{ownership::Ownership, start};
use clearance_rules::survey::Judged;
use itertools::Itertools;
use serde::Serialize;

use crate::output::{self, node};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    Pass,
    Warn,
    Fail,
    Unknown,
    /// An earlier gate has refused the pod.
    Skipped,
}

pub(super) struct Gate {
    /// `Request`, `Authorization`, `Admission` or `Node`.
    pub row: &'static str,
    pub name: String,
    pub state: State,
    pub summary: String,
    pub lines: Vec<String>,
}

impl Gate {
    fn new(row: &'static str, name: impl ToString, state: State, summary: impl ToString) -> Self {
        Self { row, name: name.to_string(), state, summary: summary.to_string(), lines: Vec::new() }
    }

    /// Takes in what these stages of admission have refused, or could not decide.
    fn hearing(mut self, trace: &Trace<'_>, is_own: impl Fn(&str) -> bool) -> Self {
        let unknowns = trace.unknowns().filter(|(stage, _)| is_own(stage.0));
        let unknowns = unknowns.map(|(stage, missing)| format!("{stage} depends on {missing}")).collect_vec();
        let refusals = trace.refusals().filter(|(stage, _)| is_own(stage.0));
        let refusals = refusals.map(|(stage, denial)| format!("{stage}: {}", denial.message)).collect_vec();
        if !refusals.is_empty() {
            (self.state, self.summary) = (State::Fail, "refuses".into());
        } else if !unknowns.is_empty() {
            (self.state, self.summary) = (State::Unknown, "unknown".into());
        }
        self.lines.splice(..0, refusals.into_iter().chain(unknowns));
        self
    }
}

const CHOOSERS: [&str; 2] = ["SecurityContextConstraints", "PodSecurityPolicy"];
const POLICIES: [&str; 4] = ["MutatingAdmissionPolicy", "ValidatingAdmissionPolicy", "Kyverno", "Gatekeeper"];
const LAST: [&str; 3] = ["ResourceQuota", "Webhooks", "APIServer"];

pub(super) fn all(judged: &Judged<'_>, trace: &Trace<'_>) -> Vec<Gate> {
    let mut gates = Vec::from_iter(update(trace).into_iter().chain(operator(judged, trace)));
    gates.extend(identities(judged));
    gates.extend(admission(judged, trace));
    let mut on_node = on_node(judged);
    if trace.admitted() == Some(false) {
        on_node.iter_mut().for_each(|gate| *gate = Gate::new(gate.row, &gate.name, State::Skipped, "not reached"));
    }
    gates.extend(on_node);
    // A later gate that would refuse too is worth seeing. One that would pass has not seen the final pod.
    let later = gates.iter_mut().skip_while(|gate| gate.state != State::Fail).filter(|gate| gate.row == "Admission");
    for gate in later.filter(|gate| gate.state == State::Pass) {
        (gate.state, gate.summary) = (State::Skipped, "not reached".into());
    }
    gates
}

fn update(trace: &Trace<'_>) -> Option<Gate> {
    (trace.operation == Operation::Update).then(|| Gate::new("Request", "Update", State::Pass, "of an existing object"))
}

fn operator(judged: &Judged<'_>, trace: &Trace<'_>) -> Option<Gate> {
    let operated = judged.workload.operated.as_ref()?;
    let evidence = match operated.built.as_ref().map(|built| built.evidence) {
        None => "it is in the input, and names that resource as its owner",
        Some(Evidence::Shape) => "the pod is guessed from a part of the resource that looks like one",
        Some(Evidence::Template) => "the pod comes from the resource's pod template",
        Some(Evidence::Recipe) => "the pod comes from a recipe for that kind",
        Some(Evidence::Cluster) => "the pod comes from what the operator has made in the cluster",
    };
    let lines = vec![format!("an operator makes this of {} `{}`; {evidence}", operated.kind, operated.name)];
    let gate = Gate { lines, ..Gate::new("Request", "Operator", State::Pass, format!("of {}", operated.kind)) };
    Some(gate.hearing(trace, |stage| stage == "Operator"))
}

fn identities(judged: &Judged<'_>) -> Vec<Gate> {
    let creator =
        judged.trace.creator.as_ref().map_or("any user", |user| user.name.rsplit(':').next().unwrap_or_default());
    let mut account = Gate::new("Authorization", "Runs as", State::Pass, judged.workload.pod.service_account());
    let winner = judged.trace.scc.as_ref().and_then(|verdict| verdict.winner());
    account.lines.extend(winner.map(|winner| winner.access.explain(winner.policy).1));
    vec![Gate::new("Authorization", "Created by", State::Pass, creator), account]
}

fn admission(judged: &Judged<'_>, trace: &Trace<'_>) -> Vec<Gate> {
    let gate = |name: &str, state, summary: &str| Gate::new("Admission", name, state, summary);
    let is_other = |stage: &str| {
        !["PodSecurity", "Operator"].contains(&stage)
            && ![&CHOOSERS[..], &POLICIES, &LAST].iter().any(|own| own.contains(&stage))
    };
    let mut gates = vec![gate("Validation, limits", State::Pass, "passes").hearing(trace, is_other)];
    gates.extend(judged.trace.scc.iter().map(|verdict| {
        let chosen = gate(&verdict.policy_kind.to_string(), State::Pass, trace.policy_name().unwrap_or("passes"));
        chosen.hearing(trace, |stage| CHOOSERS.contains(&stage))
    }));

    let standards = &judged.pod_security;
    let enforced = standards.policy.modes.enforce;
    let mut levels = match standards.exemption {
        _ if !judged.trace.passes_scc() => gate("Pod Security", State::Skipped, "not reached"),
        Some(Exemption::Disabled) => gate("Pod Security", State::Pass, "off"),
        Some(_) => gate("Pod Security", State::Pass, "exempt"),
        None => gate("Pod Security", State::Pass, &format!("fits {}", enforced.level)),
    };
    levels.lines.push(format!("the pod needs {}, and {enforced} is enforced", standards.least_level));
    gates.push(levels.hearing(trace, |stage| stage == "PodSecurity"));

    let mild = trace.policies.iter().filter(|one| !one.is_enforced && one.result != PolicyOutcome::Unknown);
    let lines =
        mild.map(|one| format!("{} `{}` warns or audits: {}", one.engine, one.policy, one.message)).collect_vec();
    let (state, summary) = if lines.is_empty() { (State::Pass, "no objection") } else { (State::Warn, "warns") };
    gates.push(Gate { lines, ..gate("Policies", state, summary) }.hearing(trace, |stage| POLICIES.contains(&stage)));

    let lines = trace.unmodelled.iter().map(|name| format!("webhook {name} is not modelled")).collect_vec();
    let (state, summary) = if lines.is_empty() { (State::Pass, "passes") } else { (State::Unknown, "not modelled") };
    gates.push(Gate { lines, ..gate("Webhooks, quota", state, summary) }.hearing(trace, |stage| LAST.contains(&stage)));
    gates
}

fn on_node(judged: &Judged<'_>) -> Vec<Gate> {
    let gate = |name, (state, summary): (State, &str), lines| Gate { lines, ..Gate::new("Node", name, state, summary) };
    let is_rewritten = judged.volumes.iter().any(|volume| volume.is_shared() && volume.ownership.walks());
    let is_open = judged.volumes.iter().any(|volume| volume.ownership == Ownership::Unknown);
    let ownership = match () {
        () if is_rewritten => (State::Warn, "rewrites a shared one"),
        () if is_open => (State::Unknown, "unknown"),
        () => (State::Pass, if judged.volumes.is_empty() { "none" } else { "none at risk" }),
    };
    let starts = || start::containers(judged.view, judged.workload, &judged.pod);
    let start = match () {
        () if output::start::is_stopped(judged) => (State::Fail, "will not start"),
        () if starts().all(|one| one.starts == Some(true)) => (State::Pass, "starts"),
        () => (State::Unknown, "not judged"),
    };
    let mut gates = vec![
        gate("Volumes", ownership, node::ownership_lines(judged)),
        gate("Start", start, output::start::lines(judged)),
    ];
    gates.extend(judged.selinux.as_ref().zip(node::selinux_lines(judged)).map(|(accesses, lines)| {
        let reads = accesses.iter().map(|access| access.read).collect_vec();
        let state = match () {
            () if reads.contains(&Some(false)) => (State::Fail, "denies a host path"),
            () if reads.contains(&None) => (State::Unknown, "unknown"),
            () if accesses.iter().any(|one| one.write == Some(false) || one.connect == Some(false)) => {
                (State::Warn, "allows only reading")
            }
            () => (State::Pass, if reads.is_empty() { "no host paths" } else { "allows" }),
        };
        gate("SELinux", state, lines)
    }));
    gates
}
