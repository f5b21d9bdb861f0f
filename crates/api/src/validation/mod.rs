//! The API server's validation of a pod.

mod containers;
mod context;
mod form;
mod problems;
mod profiles;
mod resources;
mod sysctls;
mod systems;
mod volumes;

use clearance_cluster::Cluster;
use clearance_model::{pod::Pod, workload::Workload};
pub use form::{Flaw, flaws};
pub use problems::Invalid;
use problems::{Problems, is_word};
pub use resources::resources;

/// Why `cluster` refuses the typed fields of `pod`, which admission made of `workload`'s.
pub fn validate(cluster: &Cluster, workload: &Workload, pod: &Pod) -> Vec<Invalid> {
    let mut problems = Problems::default();
    volumes::validate(cluster, workload, pod, &mut problems);
    containers::validate(workload, pod, &mut problems);
    context::validate(cluster, pod, &mut problems);
    profiles::validate(pod, &mut problems);
    sysctls::validate(cluster, pod, &mut problems);
    systems::validate(cluster, pod, &mut problems);
    problems.0
}
