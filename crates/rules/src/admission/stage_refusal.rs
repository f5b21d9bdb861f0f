//! Findings from the refusal of one stage.

use clearance_admission::{Denial, Ground, StageName};
use itertools::Itertools;

use crate::{
    finding::{Finding, Rule},
    survey::{Judged, Survey},
};

/// A finding for each field that `stage` refuses. `help` is the advice where no edit is known.
pub(super) fn findings(
    rule: &'static Rule,
    survey: &Survey<'_>,
    stage: StageName,
    help: impl Fn(&Judged<'_>, &Denial) -> String,
) -> Vec<Finding> {
    let refused = survey.reported().flat_map(|judged| {
        judged.trace.refusals().filter(move |(name, _)| *name == stage).map(move |(_, denial)| (judged, denial))
    });
    let findings = refused.flat_map(|(judged, denial)| {
        let (workload, help) = (judged.workload, help(judged, denial));
        let grounds = denial.grounds.iter().unique_by(|ground| (&ground.cause.route, &ground.text));
        grounds.map(move |Ground { cause, text, set_by }| {
            let message = format!("{} is refused: {text}", judged.title());
            let label = cause.wanted().map(|wanted| format!("needs `{wanted}`")).unwrap_or_default();
            let mut finding = Finding::new(rule, workload, workload.pod_route(&cause.route), message).label(label);
            if let Some((place, policy)) = set_by.clone().zip(denial.policy.as_ref()) {
                finding = finding.related(place, format!("set by `{policy}`"));
            }
            let fix = cause.fix(workload);
            let help = match (cause.advice(), fix.as_ref().and_then(|fix| fix.risk)) {
                (Some(advice), Some(risk)) => format!("{advice}; {risk}"),
                (advice, _) => advice.unwrap_or_else(|| help.clone()),
            };
            finding.help(help).fix(fix)
        })
    });
    findings.collect()
}
