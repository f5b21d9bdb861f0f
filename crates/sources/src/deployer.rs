//! The kinds that deploy something.

use clearance_model::json::{group, text};
use serde_json::Value;

use crate::json::names_kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Deployer {
    Kustomization,
    HelmRelease,
    Application,
    ApplicationSet,
    Template,
}

impl Deployer {
    /// A text without any of these holds none.
    pub(crate) const SIGNS: [&str; 9] = [
        "argoproj.io/v1alpha1",
        "'Template'",
        "toolkit.fluxcd.io/v",
        "extensions.fluxcd.io/v",
        "kind: Application",
        "\"Application",
        "kind: Template",
        "\"Template\"",
        "template.openshift.io",
    ];

    pub(crate) fn may_be_in(text: &str) -> bool {
        Self::SIGNS.iter().any(|sign| text.contains(sign))
    }

    /// Whether this line of a template is the `kind` of one that deploys other charts.
    pub(crate) fn is_named_by(line: &str) -> bool {
        line.starts_with("kind") && names_kind(line, &["Application", "ApplicationSet", "HelmRelease", "Kustomization"])
    }

    pub(crate) fn of(object: &Value) -> Option<Self> {
        match (group(object), text(&object["kind"])) {
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Some(Self::Kustomization),
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Some(Self::HelmRelease),
            ("argoproj.io", "Application") => Some(Self::Application),
            ("argoproj.io", "ApplicationSet") => Some(Self::ApplicationSet),
            ("template.openshift.io" | "", "Template") => Some(Self::Template),
            _ => None,
        }
    }
}
