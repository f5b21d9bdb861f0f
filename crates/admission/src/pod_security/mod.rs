//! Pod Security admission.

mod checks;
pub mod namespace;
mod violation;

pub use checks::{DEFAULT_CAPABILITIES, is_safe_sysctl, least_level, safe_sysctls};
use clearance_cluster::View;
use clearance_model::{
    level::{Level, Mode, Standard},
    pod::Pod,
    user::User,
    version::KubeVersion,
};
pub use namespace::{Basis, Standards, configuration, invalid_labels, labelled_modes, policy};
use serde::Serialize;
pub use violation::Violation;

/// What Pod Security says of a pod.
#[derive(Debug)]
pub struct PodSecurityVerdict<'c> {
    pub policy: Standards<'c>,
    pub exemption: Option<Exemption>,
    /// Against the enforced standard. Any of them refuses the pod.
    pub violations: Vec<Violation>,

    /// The strictest level, at the server's version, that admits the pod.
    pub least_level: Level,
}

impl PodSecurityVerdict<'_> {
    /// Whether the pod passes.
    pub fn allowed(&self) -> bool {
        self.violations.is_empty()
    }

    /// What `mode` says of `pod`, less what a louder mode has said.
    pub fn reported(&self, mode: Mode, pod: &Pod, server: KubeVersion) -> Vec<Violation> {
        let modes = self.policy.modes;
        let louder = match mode {
            Mode::Enforce => return self.violations.clone(),
            Mode::Warn => &[modes.enforce][..],
            Mode::Audit => &[modes.enforce, modes.warn],
        };
        if self.exemption.is_some() || louder.contains(&modes[mode]) {
            return Vec::new();
        }
        let mut violations = evaluate(pod, modes[mode], server);
        if !violations.is_empty() {
            let warned = if mode == Mode::Audit { self.reported(Mode::Warn, pod, server) } else { Vec::new() };
            violations.retain(|violation| !self.violations.contains(violation) && !warned.contains(violation));
        }
        violations
    }
}

/// Why Pod Security does not judge a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Exemption {
    Namespace,
    User,
    RuntimeClass,
    /// The control plane has the plugin off.
    Disabled,
}

/// The violations of `standard` on a `server`, worded and ordered as it does.
pub fn evaluate(pod: &Pod, standard: Standard, server: KubeVersion) -> Vec<Violation> {
    checks::run(pod, standard.level, standard.version.on(server)).collect()
}

/// Why the cluster's configuration exempts this pod, if it does.
pub fn exemption(view: View<'_>, namespace: &str, creator: Option<&User>, pod: &Pod) -> Option<Exemption> {
    if view.settings.level.is_none() && view.control_plane.plugin("PodSecurity") == Some(false) {
        return Some(Exemption::Disabled);
    }
    let exempt = &configuration(view)?.exemptions;
    if exempt.namespaces.iter().any(|name| name == namespace) {
        Some(Exemption::Namespace)
    } else if creator.is_some_and(|user| exempt.usernames.contains(&user.name)) {
        Some(Exemption::User)
    } else {
        pod.spec
            .runtime_class_name
            .as_ref()
            .filter(|name| exempt.runtime_classes.contains(name))
            .map(|_| Exemption::RuntimeClass)
    }
}

/// Judges a pod that `creator` makes in `namespace`, which has this `policy`.
pub fn judge<'c>(
    view: View<'c>,
    policy: Standards<'c>,
    namespace: &str,
    creator: Option<&User>,
    pod: &Pod,
) -> PodSecurityVerdict<'c> {
    let exemption = exemption(view, namespace, creator, pod);
    PodSecurityVerdict {
        violations: if exemption.is_none() {
            evaluate(pod, policy.modes.enforce, view.kube_version)
        } else {
            Vec::new()
        },
        least_level: least_level(pod, view.kube_version),
        policy,
        exemption,
    }
}
