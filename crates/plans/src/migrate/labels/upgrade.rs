//! What OpenShift's default enforcement will refuse, once a cluster runs a release that has it.

use clearance_admission::{pod_security::Basis, scc::label_sync::SWITCH_LABEL};
use clearance_cluster::{Cluster, Platform};
use clearance_model::{data::openshift::FIRST_ENFORCING, level::Mode, wording::shell_word};
use clearance_rules::survey::{Judged, Survey};
use itertools::Itertools;

use crate::migrate::rehearsal::Rehearsal;

/// A note for each namespace with a workload that would be refused. `rehearsal` is of today's cluster.
pub(super) fn notes(mut rehearsal: Rehearsal) -> Vec<String> {
    let Some(today) = rehearsal.settings.openshift() else { return Vec::new() };
    let release = today.max(FIRST_ENFORCING);
    rehearsal.settings.platform = Platform::OpenShift(release);
    rehearsal.run(release.kubernetes());
    let notes = refusals(&rehearsal.cluster()).into_iter();
    let notes =
        notes.map(|note| format!("OpenShift {FIRST_ENFORCING} and later enforce Pod Security by default: {note}"));
    let mut notes = notes.collect_vec();
    if notes.is_empty() {
        notes.push(format!(
            "the default enforcement of OpenShift {FIRST_ENFORCING} and later refuses none of these workloads"
        ));
    }
    notes
}

fn refusals(cluster: &Cluster) -> Vec<String> {
    let survey = Survey::new(cluster, None);
    let refused = survey.reported().filter(|judged| {
        let verdict = &judged.pod_security;
        judged.trace.passes_scc() && !verdict.allowed() && !matches!(verdict.policy.basis, Basis::Label)
    });
    let by_namespace = refused.into_group_map_by(|judged| judged.workload.namespace());
    by_namespace
        .into_iter()
        .sorted_by_key(|(name, _)| *name)
        .filter_map(|(name, refused)| note(name, &refused))
        .collect()
}

fn note(namespace: &str, refused: &[&Judged<'_>]) -> Option<String> {
    let standards = refused.first()?.pod_security.policy;
    let needed = refused.iter().map(|judged| judged.pod_security.least_level).min()?;
    let workloads = refused.iter().map(|judged| {
        let reasons = judged.pod_security.violations.iter().map(|violation| violation.reason);
        format!("{} ({})", judged.title(), reasons.format(", "))
    });
    // Where synchronisation is asked for, it would put its own label back.
    let is_asked_for = standards.namespace.is_some_and(|one| one.meta.labels.get(SWITCH_LABEL) == Some("true"));
    let switch = if is_asked_for { format!(" {SWITCH_LABEL}=false") } else { String::new() };
    Some(format!(
        "`{}` in `{namespace}` refuses {}; fix them, or: oc label --overwrite namespace {} {}={needed}{switch}",
        standards.modes.enforce.level,
        workloads.format(", "),
        shell_word(namespace),
        Mode::Enforce.level_label(),
    ))
}
