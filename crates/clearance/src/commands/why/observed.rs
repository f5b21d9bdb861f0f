//! What a live cluster shows of a workload's failure, and the gate that explains it.

use std::io::{self, Write};

use clearance_live::{Symptom, Symptoms};
use clearance_model::wording::shell_word;
use clearance_node::start;
use clearance_plans::fix::{from_error, from_error::Diagnosis};
use clearance_rules::survey::Judged;
use clearance_run::output::escape::inert;
use itertools::Itertools;
use serde::Serialize;

#[derive(Serialize)]
pub struct Observed {
    exists: bool,
    /// Every request was answered.
    complete: bool,
    failures: Vec<Explained>,
}

#[derive(Serialize)]
struct Explained {
    object: String,
    reason: String,
    /// `None` where no gate explains it.
    gate: Option<&'static str>,
    problem: String,
    steps: Vec<String>,
}

impl Observed {
    pub fn new(symptoms: &Symptoms, judged: &Judged<'_>) -> Self {
        let (mut failures, unexplained): (Vec<_>, Vec<_>) =
            symptoms.all.iter().flat_map(|symptom| explain(symptom, judged)).partition(|one| one.gate.is_some());
        // A back-off only repeats the failure before it.
        let has_cause = !failures.is_empty();
        failures.extend(unexplained.into_iter().filter(|one| !(has_cause && one.reason.ends_with("BackOff"))));
        let sameness =
            |one: &Explained| (one.gate, if one.gate.is_some() { &one.problem } else { &one.reason }.clone());
        Self {
            exists: symptoms.exists,
            complete: symptoms.failures.is_empty(),
            failures: failures.into_iter().unique_by(sameness).collect(),
        }
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let state = match (!self.failures.is_empty(), self.complete, self.exists) {
            (true, ..) => "",
            (false, false, _) => " not all could be read",
            (false, true, true) => " no event, condition or container shows a failure",
            (false, true, false) => " it does not exist there",
        };
        writeln!(out, "\nIn the cluster:{state}")?;
        for Explained { object, reason, gate, problem, steps } in &self.failures {
            let verdict = gate.map_or("no gate explains it".into(), |gate| format!("explained by {gate}"));
            writeln!(out, "  {}", inert(&format!("{object}: {reason}: {verdict}")))?;
            let mut lines = [problem].into_iter().chain(steps).filter(|line| !line.is_empty());
            lines.try_for_each(|line| writeln!(out, "    {}", inert(line)))?;
        }
        Ok(())
    }
}

fn explain(Symptom { object, reason, message }: &Symptom, judged: &Judged<'_>) -> Vec<Explained> {
    let explained =
        |gate, problem, steps| Explained { object: object.clone(), reason: reason.clone(), gate, problem, steps };
    let known = from_error::failures(message).into_iter().filter_map(|failure| match failure.diagnosis {
        Diagnosis::Known(remedy) => Some(explained(Some(remedy.gate), remedy.problem, remedy.steps)),
        Diagnosis::Pod(pod) => Some(match pod.standard {
            Some(standard) => explained(Some("PodSecurity"), format!("the pod violates {standard}"), Vec::new()),
            None => explained(Some("SecurityContextConstraints"), "no SCC admits the pod".into(), Vec::new()),
        }),
        Diagnosis::Unexplained(_) => None,
    });
    let known = known.collect_vec();
    if !known.is_empty() {
        return known;
    }
    if !reason.starts_with("Error, exit status") {
        return vec![explained(None, message.clone(), Vec::new())];
    }
    // The message of a program that failed is its own output, which may hold anything.
    let read_log = format!(
        "its log may explain it: kubectl logs --previous -n {} {} | clearance fix --from-error -",
        shell_word(judged.workload.namespace()),
        shell_word(object)
    );
    let suspects = start::containers(judged.view, judged.workload, &judged.pod).flat_map(|start| {
        let name = &start.container.name;
        start.problems().into_iter().map(move |problem| format!("a suspect: container `{name}` will {problem}"))
    });
    vec![explained(None, read_log, suspects.collect())]
}
