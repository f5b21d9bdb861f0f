//! The validation of the fields that admission changes, and that the typed pod therefore has.

mod containers;
mod context;

mod problems;
mod profiles;
mod resources;
mod sysctls;
mod systems;
mod volumes;

use clearance_cluster::Cluster;
use clearance_model::{pod::Pod, workload::Workload};
pub use problems::Invalid;
use problems::Problems;
pub use resources::resources;
pub(crate) use volumes::HOST_PATH_TYPES;

/// Why `cluster` refuses the typed fields of `pod`, which admission made of `workload`'s, or which is still a
/// template.
pub fn validate(cluster: &Cluster, workload: &Workload, pod: &Pod, is_template: bool) -> Vec<Invalid> {
    let mut problems = Problems::default();
    volumes::validate(cluster, workload, pod, &mut problems);
    containers::validate(workload, pod, is_template, &mut problems);
    context::validate(cluster, pod, &mut problems);
    profiles::validate(pod, &mut problems);
    sysctls::validate(cluster, pod, &mut problems);
    systems::validate(cluster, pod, &mut problems);
    problems.0
}
