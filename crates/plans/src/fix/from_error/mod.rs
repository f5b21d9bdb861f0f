//! What pasted error messages ask for.

mod admission_errors;
mod failures;
mod known;
mod node_errors;
mod permissions;
mod pods;
mod program_errors;
mod subjects;
mod text;

pub use failures::{Diagnosis, WorkloadFailure, failures};
pub use known::ErrorRemedy;
pub use permissions::{MissingPermissions, missing_permissions};
pub use pods::RefusedPod;
pub use text::unescape;

/// The different pods whose refusals `log` holds.
pub fn refused_pods(log: &str) -> Vec<RefusedPod> {
    let mut seen = foldhash::HashSet::default();
    let pods = failures(log).into_iter().filter_map(|failure| match failure.diagnosis {
        Diagnosis::Pod(pod) => Some(pod),
        Diagnosis::Known(_) | Diagnosis::Unexplained(_) => None,
    });
    pods.filter(|pod| seen.insert((pod.standard, pod.manifest.to_string()))).collect()
}
