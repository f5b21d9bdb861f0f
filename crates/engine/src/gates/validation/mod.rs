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

#[doc(hidden)]
pub use form::details;
pub(crate) use form::flaws;
pub use problems::Invalid;
use problems::{Problems, is_word};
pub(crate) use resources::resources;

use crate::{
    cluster::Cluster,
    model::{pod::Pod, workload::Workload},
};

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
