//! The `$ARGOCD_*` variables, which Argo CD expands in parameters, labels, images and the names of values files.

use std::sync::LazyLock;

use clearance_model::{
    json::{name, text},
    pattern::pattern,
};
use regex_lite::{Captures, Regex};
use serde_json::Value;

use crate::json::scalar;

/// Has the form of a commit, and is no number to Helm.
const REVISION: &str = "abcdef0123456789abcdef0123456789abcdef01";

#[derive(Clone, Copy)]
pub(super) struct BuildEnvironment<'a> {
    pub application: &'a Value,
    pub source: &'a Value,
    /// Such as `1.34.0`.
    pub release: &'a str,
}

impl BuildEnvironment<'_> {
    /// As in a shell, another variable is empty.
    pub fn expand(self, written: &str) -> String {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$(?:\{([^}]*)\}|([\d*#$@!?-]|\w+))"));
        let spec = &self.application["spec"];
        let value = |found: &Captures<'_>| match found.get(1).or(found.get(2)).map_or("", |name| name.as_str()) {
            "$" => "$".into(),
            "ARGOCD_APP_NAME" => name(self.application).into(),
            "ARGOCD_APP_NAMESPACE" => text(&spec["destination"]["namespace"]).into(),
            "ARGOCD_APP_PROJECT_NAME" => text(&spec["project"]).into(),
            "ARGOCD_APP_REVISION" => REVISION.into(),
            "ARGOCD_APP_REVISION_SHORT" => REVISION[..7].into(),
            "ARGOCD_APP_REVISION_SHORT_8" => REVISION[..8].into(),
            "ARGOCD_APP_SOURCE_REPO_URL" => scalar(&self.source["repoURL"]),
            "ARGOCD_APP_SOURCE_PATH" => scalar(&self.source["path"]),
            "ARGOCD_APP_SOURCE_TARGET_REVISION" => scalar(&self.source["targetRevision"]),
            "KUBE_VERSION" => self.release.into(),
            _ => String::new(),
        };
        VARIABLE.replace_all(written, value).into()
    }
}
