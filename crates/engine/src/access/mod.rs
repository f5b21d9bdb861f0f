//! Questions that people ask about authorization, beyond the yes or no of [`crate::gates::authorization`].

mod blast_radius;
mod chain;
pub(crate) mod dangerous_right;
mod escalation_method;
mod escalation_path;
mod escalation_right;
mod grant_index;
mod near_miss;
mod paths_to_admin;
pub(crate) mod platform;
mod resource_names;
#[doc(hidden)]
pub mod review;
mod tokens;

pub use blast_radius::{AccountPrivilege, BlastRadius, ReachedAccount};
pub use chain::{Link, grant_chain, node_chain, reason_chain};
pub use escalation_right::EscalationRight;
pub use near_miss::near_misses;
pub use paths_to_admin::{PathStep, PathsToAdmin};
pub use resource_names::TypedResource;
