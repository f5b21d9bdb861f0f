//! What pasted error messages ask for.

mod admission_errors;
mod api_errors;
mod failures;
mod known;
mod node_errors;
mod permissions;
mod pods;
mod program_errors;
mod start_errors;
mod subjects;
mod text;

pub use failures::{Diagnosis, WorkloadFailure, failures};
pub use known::ErrorRemedy;
pub use permissions::{MissingPermissions, missing_permissions};
pub use pods::RefusedPod;
pub use text::unescape;
