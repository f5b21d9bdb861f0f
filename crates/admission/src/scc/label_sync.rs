//! OpenShift's Pod Security defaults, and the labels that it derives from the SCCs usable in a namespace.

use clearance_cluster::View;
use clearance_model::{
    Namespace, Object, StringMap,
    data::openshift::{
        ENFORCES_POD_SECURITY, FORCES_PRIVILEGED, OVERWRITES_LABELS, POD_SECURITY, is_never_synchronised,
        synchronised_version,
    },
    level::{Level, Mode, Modes, Standard},
    workload::Workload,
};

use super::{named_namespace, namespace_level::namespace_level};
use crate::{pod_security, pod_security::Basis};

/// The label with which a namespace asks for synchronisation, or declines it.
pub const SWITCH_LABEL: &str = "security.openshift.io/scc.podSecurityLabelSync";

const OPEN_NAMESPACES: [&str; 3] = ["default", "kube-system", "kube-public"];

/// Whether a controller keeps the labels of the workload's namespace at `privileged`.
pub(crate) fn is_forced_open(view: View<'_>, workload: &Object<Workload>) -> bool {
    view.settings.openshift().is_some_and(|release| release.has(FORCES_PRIVILEGED))
        && named_namespace(view, workload).is_some_and(|name| OPEN_NAMESPACES.contains(&name))
}

/// The standards that hold on this platform for a workload in `namespace`.
pub fn policy<'c>(
    view: View<'c>,
    workload: &Object<Workload>,
    namespace: Option<&'c Object<Namespace>>,
) -> pod_security::Standards<'c> {
    let Some(release) = view.settings.openshift().filter(|release| release.has(POD_SECURITY)) else {
        return pod_security::policy(view, namespace, Modes::default());
    };
    let name = named_namespace(view, workload).unwrap_or_default();
    if OPEN_NAMESPACES.contains(&name) {
        let mut policy = pod_security::policy(view, namespace, Modes::default());
        if is_forced_open(view, workload) {
            let open = Mode::ALL.into_iter().filter(|mode| *mode != Mode::Enforce || view.settings.level.is_none());
            open.for_each(|mode| policy.modes[mode].level = Level::Privileged);
        }
        return policy;
    }
    let restricted = Standard { level: Level::Restricted, ..Standard::default() };
    let configured =
        pod_security::configuration(view).is_some_and(|own| own.defaults.enforce.level != Level::Privileged);
    let gate = view.control_plane.gate("OpenShiftPodSecurityAdmission");
    let enforcing = configured || gate.unwrap_or(release.has(ENFORCES_POD_SECURITY));
    let defaults = Modes {
        enforce: if enforcing { restricted } else { Standard::default() },
        warn: restricted,
        audit: restricted,
    };
    let mut policy = pod_security::policy(view, namespace, defaults);

    let no_labels = StringMap::default();
    let labels = namespace.map_or(&no_labels, |namespace| &namespace.meta.labels);
    let is_asked_for = labels.get(SWITCH_LABEL) == Some("true");
    let is_declined = labels.get(SWITCH_LABEL) == Some("false") || (name.starts_with("openshift-") && !is_asked_for);
    if is_declined || is_never_synchronised(name) {
        return policy;
    }
    let level = namespace_level(view, workload, namespace);
    let is_written = |label| is_asked_for || release.has(OVERWRITES_LABELS) || labels.get(label).is_none();
    let syncs_enforce = enforcing && view.settings.level.is_none();
    for mode in Mode::ALL.into_iter().filter(|mode| *mode != Mode::Enforce || syncs_enforce) {
        if is_written(mode.level_label()) {
            policy.modes[mode].level = level;
        } else if policy.modes[mode].level != level {
            policy.keeps_stored_label = namespace.is_some_and(|own| !own.meta.uid.is_empty());
        }
        if is_written(mode.version_label()) {
            policy.modes[mode].version = synchronised_version(release);
        }
    }
    if syncs_enforce && is_written(Mode::Enforce.level_label()) {
        policy.basis = Basis::Synchronised;
    }
    policy
}
