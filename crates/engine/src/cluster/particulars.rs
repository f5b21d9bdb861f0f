//! What is known of a workload beside its typed pod.

use std::sync::Arc;

use crate::{
    data::feature::Feature,
    model::{demands::Demands, fields::Fingerprint, launch::Launches},
    route::Route,
};

/// The rest of a workload, as far as admission needs it without loading the whole object.
#[derive(Clone, Debug, Default)]
pub struct Particulars {
    /// Shared between workloads in which it is identical.
    pub details: Arc<Details>,
    /// Tell two pods apart in the fields that are not kept.
    pub spec: Fingerprint,
    pub labels: Fingerprint,
    pub annotations: Fingerprint,
}

/// What the built-in stages and the node read outside the typed pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Details {
    pub demands: Demands,
    pub launches: Launches,
    pub flaws: Box<[Flaw]>,
}

/// A field that is malformed, whatever admission adds to the pod.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Flaw {
    pub route: Route,
    /// The route starts at the controller, and not at its pod.
    pub is_of_controller: bool,
    /// In the API server's words.
    pub reason: String,
    /// A cluster with this feature accepts the field.
    pub unless: Option<Feature>,
}
