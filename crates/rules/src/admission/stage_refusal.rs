//! Findings from the refusal of one stage.

use clearance_admission::{Denial, Ground, StageName};
use itertools::Itertools;

use crate::{
    finding::{Finding, Rule},
    survey::{Survey, Traced},
};

#[derive(Clone)]
pub(super) struct Help {
    pub words: String,
    /// For the shell.
    pub command: Option<String>,
}

impl<T: Into<String>> From<T> for Help {
    fn from(words: T) -> Self {
        Self { words: words.into(), command: None }
    }
}

/// A finding for each field that `stage` refuses. `help` is the advice where no edit is known.
pub(super) fn findings(
    rule: &'static Rule,
    survey: &Survey<'_>,
    stage: StageName,
    help: impl Fn(Traced<'_, '_>, &Denial) -> Help,
) -> Vec<Finding> {
    let refused = survey.traces().flat_map(|traced| {
        traced
            .trace
            .certain()
            .filter(move |one| one.stage == stage)
            .filter_map(move |one| Some((traced, one, one.refusal()?.1)))
    });
    let findings = refused.flat_map(|(traced, ruling, denial)| {
        let (object, help) = (traced.object(), help(traced, denial));
        let of_pod = traced.workload().map(|judged| judged.workload).filter(|own| ruling.is_of_made || own.is_pod());
        let grounds = denial.grounds.iter().unique_by(|ground| (&ground.cause.route, &ground.text));
        grounds.map(move |Ground { cause, text, set_by }| {
            let message = format!("{} is refused: {text}", traced.title());
            let label = cause.wanted().map(|wanted| format!("needs `{wanted}`")).unwrap_or_default();
            let route = of_pod.map_or_else(|| cause.route.clone(), |workload| workload.pod_route(&cause.route));
            let mut finding = Finding::new(rule, &object, route, message).label(label);
            if let Some(place) = set_by.clone() {
                finding = finding.related(
                    place,
                    denial.policy.as_ref().map_or("it is made here".into(), |policy| format!("set by `{policy}`")),
                );
            }
            let fix = of_pod.and_then(|workload| cause.fix(workload));
            let help = match (cause.advice(), fix.as_ref().and_then(|fix| fix.risk)) {
                (Some(advice), Some(risk)) => format!("{advice}; {risk}").into(),
                (advice, _) => advice.map_or_else(|| help.clone(), Help::from),
            };
            finding.help(help.words).command(help.command).fix(fix)
        })
    });
    findings.collect()
}
