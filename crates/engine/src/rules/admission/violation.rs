//! Findings from Pod Security's violations, which its three modes share.

use crate::{
    finding::{Finding, Fix},
    gates::{cause::Cause, pod_security::Violation},
    model::level::Standard,
    rules::Rule,
    survey::Judged,
};

/// A finding for each violation, at the fields that cause it.
pub(super) fn findings<'v>(
    rule: &'static Rule,
    judged: &Judged<'_>,
    violations: impl IntoIterator<Item = &'v Violation>,
    verb: &str,
    standard: Standard,
) -> Vec<Finding> {
    let workload = judged.workload;
    // A pod that no policy admits lacks what one would have filled in, and never gets this far.
    if !judged.admission.passes_policy() {
        return Vec::new();
    }
    let finding = |violation: &Violation| {
        let (first, others) = violation.causes.split_first()?;
        let message = format!("{} {verb} PodSecurity \"{standard}\": {violation}", judged.title());
        let finding =
            Finding::new(rule, workload, workload.pod_route(&first.route), message).label(label(first, standard));
        let finding = others
            .iter()
            .fold(finding, |finding, cause| finding.related(workload.pod_place(&cause.route), label(cause, standard)));
        let fix =
            violation.causes.iter().map(|cause| cause.fix(workload)).collect::<Option<Vec<_>>>().and_then(Fix::all);
        let help = match (&fix, first.advice()) {
            (Some(Fix { risk: Some(risk), .. }), Some(advice)) => format!("{advice}; {risk}"),
            (Some(_), Some(advice)) => advice,
            _ => format!(
                "remove it, or if it is needed, use a namespace at `{}`",
                judged.admission.pod_security.least_level
            ),
        };
        Some(finding.help(help).fix(fix))
    };
    violations.into_iter().filter_map(finding).collect()
}

fn label(cause: &Cause, standard: Standard) -> String {
    match cause.wanted() {
        Some(wanted) => format!("needs `{wanted}`"),
        None => format!("not allowed at `{}`", standard.level),
    }
}
