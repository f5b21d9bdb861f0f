//! Configuration documents, which are few, small and shaped differently in each version.

use crate::Text;

/// A document kept whole.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub api_version: Text,
    pub value: serde_json::Value,
}

/// The kinds that are kept as a [`Document`]: API group, then kind.
pub const DOCUMENT_KINDS: &[(&str, &str)] =
    &[("apiserver.config.k8s.io", "AdmissionConfiguration"), ("apiserver.k8s.io", "AdmissionConfiguration")];
