//! The standards that hold in a namespace.

use std::str::FromStr;

use crate::{
    cluster::View,
    model::{
        Namespace, Object, StringMap,
        level::{InvalidStandard, Level, Modes, PodSecurityConfiguration, PolicyVersion, Standard},
    },
};

/// What the names of Pod Security's labels start with.
pub const LABEL_PREFIX: &str = "pod-security.kubernetes.io/";

/// The standards of a namespace, and where the enforced one comes from.
#[derive(Clone, Copy, Debug)]
pub struct Policy<'c> {
    pub modes: Modes,
    pub basis: Basis<'c>,
    /// `None` where the facts lack the Namespace.
    pub namespace: Option<&'c Object<Namespace>>,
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
pub fn policy<'c>(view: View<'c>, namespace: Option<&'c Object<Namespace>>, platform_default: Modes) -> Policy<'c> {
    let configuration = configuration(view);
    let defaults = configuration.map_or(platform_default, |configuration| configuration.defaults);
    let mut modes = namespace.map_or(defaults, |namespace| labelled_modes(&namespace.meta.labels, defaults));
    let basis = if let Some(requested) = view.settings.level {
        modes.enforce = requested;
        Basis::Requested
    } else if namespace.is_some_and(|namespace| label(&namespace.meta.labels, "enforce").is_some()) {
        Basis::Label
    } else {
        configuration.map_or(Basis::Default, Basis::Configuration)
    };
    Policy { modes, basis, namespace }
}

fn label<'l>(labels: &'l StringMap, name: &str) -> Option<&'l str> {
    labels.iter().find(|(key, _)| key.strip_prefix(LABEL_PREFIX) == Some(name)).map(|(_, value)| value)
}

/// The standards that `labels` select. An invalid level fails closed for `enforce` and open for the other modes.
pub fn labelled_modes(labels: &StringMap, defaults: Modes) -> Modes {
    let standard = |level: &str, version: &str, default: Standard, if_invalid: Level| Standard {
        level: label(labels, level).map_or(default.level, |text| text.parse().unwrap_or(if_invalid)),
        version: label(labels, version).map_or(default.version, |text| text.parse().unwrap_or_default()),
    };
    let enforce = standard("enforce", "enforce-version", defaults.enforce, Level::Restricted);
    let audit = standard("audit", "audit-version", defaults.audit, Level::Privileged);
    let mut warn = standard("warn", "warn-version", defaults.warn, Level::Privileged);
    // A namespace that only enforces warns at the same level.
    let enforces = label(labels, "enforce").is_some_and(|text| Level::from_str(text).is_ok());
    if enforces && label(labels, "warn").is_none() && enforce.level > warn.level {
        warn = Standard {
            level: enforce.level,
            version: label(labels, "warn-version").map_or(enforce.version, |_| warn.version),
        };
    }
    Modes { enforce, warn, audit }
}

/// Each Pod Security label whose value the API server does not accept: key, value and reason.
pub fn invalid_labels(labels: &StringMap) -> impl Iterator<Item = (&str, &str, InvalidStandard)> {
    labels.iter().filter_map(|(key, value)| {
        let reason = match key.strip_prefix(LABEL_PREFIX)? {
            "enforce" | "warn" | "audit" => Level::from_str(value).err(),
            "enforce-version" | "warn-version" | "audit-version" => PolicyVersion::from_str(value).err(),
            _ => None,
        };
        Some((key, value, reason?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn modes(labels: &[(&str, &str)]) -> [String; 3] {
        let labels = labels.iter().map(|(key, value)| (format!("{LABEL_PREFIX}{key}"), *value)).collect();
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
