//! Migrations as ordered steps, each proved by running the engine on the cluster as the step would leave it.

pub mod labels;
mod plan;
mod rehearsal;

pub use plan::{Action, Attachment, Breakage, Certainty, PatchType, Plan, Step, Target};
