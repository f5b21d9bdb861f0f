//! The admission chain, in the API server's order.

use std::sync::Arc;

use crate::{
    cluster::View,
    model::{Object, pod::Pod, workload::Workload},
};

/// What admission does with a workload's pod.
#[derive(Debug)]
pub struct Admission<'c> {
    pub view: View<'c>,
    /// The pod as admission leaves it. Containers and volumes keep their positions.
    pub pod: Arc<Pod>,
}

/// Runs a workload's pod through admission.
pub fn admit<'c>(view: View<'c>, workload: &Object<Workload>) -> Admission<'c> {
    Admission { view, pod: workload.pod.clone() }
}
