//! The standards that hold in a namespace.

use std::str::FromStr;

use clearance_cluster::View;
use clearance_model::{
    Namespace, Object, StringMap,
    level::{InvalidStandard, Level, Mode, Modes, PodSecurityConfiguration, PolicyVersion, Standard},
};

/// The standards of a namespace, and where the enforced one comes from.
#[derive(Clone, Copy, Debug)]
pub struct Standards<'c> {
    pub modes: Modes,
    pub basis: Basis<'c>,
    /// `None` where the facts lack the Namespace.
    pub namespace: Option<&'c Object<Namespace>>,
    /// A label of a stored Namespace counts, though OpenShift would write another level if the label were its own.
    pub(crate) keeps_stored_label: bool,
}

/// What decides the enforced level.
#[derive(Clone, Copy, Debug)]
pub enum Basis<'c> {
    /// The caller's `level` setting.
    Requested,
    /// The namespace's `enforce` label.
    Label,
    /// The label that OpenShift derives from the SCCs usable in the namespace.
    Synchronised,
    /// The defaults of this configuration.
    Configuration(&'c Object<PodSecurityConfiguration>),
    /// The platform's own default.
    Default,
}

/// The cluster's configuration of Pod Security, if the facts hold one.
pub fn configuration(view: View<'_>) -> Option<&Object<PodSecurityConfiguration>> {
    view.cluster.facts.pod_security_configurations.iter(view.source).last()
}

/// The policy of `namespace`, where the platform's own default is `platform_default`.
pub fn policy<'c>(view: View<'c>, namespace: Option<&'c Object<Namespace>>, platform_default: Modes) -> Standards<'c> {
    let configuration = configuration(view);
    let defaults = configuration.map_or(platform_default, |configuration| configuration.defaults);
    let mut modes = namespace.map_or(defaults, |namespace| labelled_modes(&namespace.meta.labels, defaults));
    let basis = if let Some(requested) = view.settings.level {
        modes.enforce = requested;
        Basis::Requested
    } else if namespace.is_some_and(|namespace| namespace.meta.labels.get(Mode::Enforce.level_label()).is_some()) {
        Basis::Label
    } else {
        configuration.map_or(Basis::Default, Basis::Configuration)
    };
    Standards { modes, basis, namespace, keeps_stored_label: false }
}

/// The standards that `labels` select. An invalid level fails closed for `enforce` and open for the other modes.
pub fn labelled_modes(labels: &StringMap, defaults: Modes) -> Modes {
    let mut modes = defaults;
    for mode in Mode::ALL {
        if let Some(level) = labels.get(mode.level_label()) {
            modes[mode].level = level.parse().unwrap_or(mode.level_if_invalid());
        }
        if let Some(version) = labels.get(mode.version_label()) {
            modes[mode].version = version.parse().unwrap_or_default();
        }
    }
    // A namespace that only enforces warns at the same level.
    let enforces = labels.get(Mode::Enforce.level_label()).is_some_and(|text| Level::from_str(text).is_ok());
    if enforces && labels.get(Mode::Warn.level_label()).is_none() && modes.enforce.level > modes.warn.level {
        let version = labels.get(Mode::Warn.version_label()).map_or(modes.enforce.version, |_| modes.warn.version);
        modes.warn = Standard { level: modes.enforce.level, version };
    }
    modes
}

/// Each Pod Security label whose value the API server does not accept: mode, key, value and reason.
pub fn invalid_labels(labels: &StringMap) -> impl Iterator<Item = (Mode, &str, &str, InvalidStandard)> {
    labels.iter().filter_map(|(key, value)| {
        let mode = Mode::ALL.into_iter().find(|mode| [mode.level_label(), mode.version_label()].contains(&key))?;
        let reason =
            if key == mode.level_label() { Level::from_str(value).err() } else { PolicyVersion::from_str(value).err() };
        Some((mode, key, value, reason?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn modes(labels: &[(&str, &str)]) -> [String; 3] {
        let labels = labels.iter().map(|(key, value)| (format!("pod-security.kubernetes.io/{key}"), *value)).collect();
        let Modes { enforce, warn, audit } = labelled_modes(&labels, Modes::default());
        [enforce, warn, audit].map(|standard| standard.to_string())
    }

    #[test]
    fn warn_follows_enforce() {
        let labels = [("enforce", "baseline"), ("enforce-version", "v1.25")];
        assert_eq!(modes(&labels), ["baseline:v1.25", "baseline:v1.25", "privileged:latest"]);
    }

    #[test]
    fn invalid_labels_fail_closed_only_for_enforce() {
        let labels = [("enforce", "Baseline"), ("enforce-version", "1.25"), ("audit", "strict")];
        assert_eq!(modes(&labels), ["restricted:latest", "privileged:latest", "privileged:latest"]);
    }
}
