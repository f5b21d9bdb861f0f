//! One request, through ordered stages, to one trace.
//!
//! A [`Stage`] passes, patches, refuses or does not know. It is a file in `stages` and a line in `chain`. Nothing else
//! works out who refused a pod: every command reads the [`Trace`].

pub mod api_error;
mod chain;
mod claims;
mod draft;
mod namesake;
pub mod node_restriction;
mod places;
pub mod pod_security;
mod request;
pub mod review;
mod ruling;
pub mod scc;
mod sharing;
mod stage;
pub mod stages;
mod trace;

pub use chain::Chain;
pub use draft::Draft;
pub use namesake::{Earlier, Namesake};
pub use request::{Body, Purpose, Request, Resource};
pub use ruling::{
    Charge, Denial, FieldChange, Ground, PolicyOutcome, PolicyResult, Rollout, Ruling, StageName, StageRuling,
};
pub use sharing::Keyed;
pub use stage::{Reads, Stage};
pub use trace::Trace;
