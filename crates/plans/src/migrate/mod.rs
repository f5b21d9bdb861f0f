//! Migrations as ordered steps, each proved by running the engine on the cluster as the step would leave it.

mod bindings;
mod control_plane;
pub mod grants;
pub mod labels;
pub mod nodes;
mod plan;
mod proof;
pub mod psp;
pub mod rbac;
mod rehearsal;

pub use control_plane::Locate;
pub use plan::{Attachment, Breakage, Certainty, PatchType, Plan, PlanAction, PlanStep, PlanTarget};
