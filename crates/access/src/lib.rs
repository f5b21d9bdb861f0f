//! Who may do what: RBAC, the Node authorizer, escalation, and the paths to cluster-admin.

pub mod authorization;
mod blast_radius;
mod chain;
pub mod dangerous_right;
pub mod escalation;
mod escalation_method;
pub mod escalation_path;
mod escalation_right;
pub mod grant_index;
mod near_miss;
pub mod node_authorizer;
mod paths_to_admin;
pub mod platform;
pub mod rbac;
mod resource_names;
pub mod tokens;

pub use blast_radius::{AccountPrivilege, BlastRadius, ReachedAccount};
pub use chain::{Link, grant_chain, node_chain, reason_chain};
pub use escalation_right::EscalationRight;
pub use near_miss::near_misses;
pub use paths_to_admin::{PathStep, PathsToAdmin};
pub use resource_names::TypedResource;
