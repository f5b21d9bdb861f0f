//! The `webhook` section of the configuration.

use std::collections::BTreeMap;

use clearance_model::{Namespace, Object, Text, user::User};
use serde::Deserialize;

/// The label with which a namespace chooses its mode.
const MODE_LABEL: &str = "clearance.dev/mode";

/// What becomes of a request with a violation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// It passes, and the logs and the audit trail record it.
    Audit,
    /// Its author is told, too.
    #[default]
    Warn,
    /// It is refused.
    Enforce,
}

impl std::str::FromStr for Mode {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(text))
    }
}

/// What `enforce` does where a volume's claim or class cannot be found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnUnknown {
    #[default]
    Warn,
    Deny,
}

/// How the webhook treats whom.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Options {
    /// The mode of a namespace that has none of its own.
    pub mode: Mode,
    /// Modes that no label overrides.
    pub namespaces: BTreeMap<Text, Mode>,
    pub exempt: Exemptions,
    /// For each rule, the namespaces in which a workload may waive it. `*` is all of them.
    pub waivers: BTreeMap<Text, Vec<Text>>,
    pub on_unknown: OnUnknown,
}

/// The requests that are not judged.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Exemptions {
    pub namespaces: Vec<Text>,
    pub users: Vec<Text>,
    pub groups: Vec<Text>,
}

impl Options {
    pub(super) fn exempts(&self, namespace: &str, user: &User) -> bool {
        let Exemptions { namespaces, users, groups } = &self.exempt;
        namespaces.iter().any(|name| name == namespace)
            || users.contains(&user.name)
            || groups.iter().any(|group| user.in_group(group))
    }

    /// A misspelt label enforces, as one of Pod Security's does.
    pub(super) fn mode_of(&self, name: &str, namespace: Option<&Object<Namespace>>) -> Mode {
        let labelled = || Some(namespace?.meta.labels.get(MODE_LABEL)?.parse().unwrap_or(Mode::Enforce));
        self.namespaces.get(name).copied().or_else(labelled).unwrap_or(self.mode)
    }

    pub(super) fn allows_waiver(&self, rule: &str, namespace: &str) -> bool {
        self.waivers.get(rule).is_some_and(|allowed| allowed.iter().any(|name| name == "*" || name == namespace))
    }
}
