//! A real API server's answers to dry runs.

use std::sync::Arc;

use clearance_model::route::Origin;
use foldhash::HashMap;
use serde_json::Value;

/// What the server said of an object.
#[derive(Debug)]
pub enum DryRunAnswer {
    /// The object as it would be stored.
    Admitted(Value),
    Refused(String),
    /// Why it said nothing of the object itself.
    Withheld(String),
}

#[derive(Debug, Default)]
pub struct DryRuns {
    /// By the workload that makes the pod.
    pub pods: HashMap<Origin, Arc<DryRunAnswer>>,
    /// Of the manifests themselves, other than pods.
    pub objects: HashMap<Origin, DryRunAnswer>,
}
