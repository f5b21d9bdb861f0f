//! Findings from Pod Security's violations, which its three modes share.

use clearance_admission::{pod_security::Violation, stages::operator};
use clearance_model::{
    cause::Cause,
    edit::Fix,
    level::{Mode, Standard},
};

use crate::{
    finding::{Finding, Rule, Severity},
    survey::Judged,
};

/// A finding for each violation, at the fields that cause it.
pub(super) fn findings(rule: &'static Rule, judged: &Judged<'_>, mode: Mode) -> Vec<Finding> {
    let workload = judged.workload;
    // A pod that no policy admits lacks what one would have filled in, and never gets this far.
    if !judged.trace.passes_scc() {
        return Vec::new();
    }
    let verdict = &judged.pod_security;
    let (standard, verb) =
        (verdict.policy.modes[mode], if mode == Mode::Enforce { "violates" } else { "would violate" });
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
            (_, Some(advice)) if others.iter().any(|other| other.advice().is_none()) => format!(
                "{advice}, and remove what is not allowed; or if that is needed, use a namespace at `{}`",
                verdict.least_level
            ),
            (_, Some(advice)) => advice,
            _ if first.route.0.last() == Some(&"allowPrivilegeEscalation".into()) => format!(
                "set it to `false`, which the container may only do without `privileged` and `SYS_ADMIN`; or use a namespace at `{}`",
                verdict.least_level
            ),
            _ if workload.pod_route(&first.route).is_built() => format!("use a namespace at `{}`", verdict.least_level),
            _ => format!("remove it, or if it is needed, use a namespace at `{}`", verdict.least_level),
        };
        let finding = finding.help(help).fix(fix);
        Some(match workload.built() {
            Some(built) if !operator::is_certain(built, &violation.causes) => finding
                .severity(rule.severity.min(Severity::Warning))
                .note("unless the field is filled in before the pod is created"),
            _ => finding,
        })
    };
    verdict.reported(mode, &judged.pod, judged.view.kube_version).iter().filter_map(finding).collect()
}

fn label(cause: &Cause, standard: Standard) -> String {
    match cause.wanted() {
        Some(wanted) => format!("needs `{wanted}`"),
        None if cause.route.0.last() == Some(&"allowPrivilegeEscalation".into()) => {
            "needs `allowPrivilegeEscalation: false`, which rules out `privileged` and `SYS_ADMIN`".into()
        }
        None => format!("not allowed at `{}`", standard.level),
    }
}
