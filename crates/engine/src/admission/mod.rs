//! One request, through ordered stages, to one trace.
//!
//! A [`Stage`] passes, patches, refuses or does not know. It is a file in `stages` and a line in `chain`. Nothing else
//! works out who refused a pod: every command reads the [`Trace`].

mod chain;
mod draft;
mod places;
pub mod policies;
mod record;
mod request;
pub mod review;
mod sharing;
mod stage;
pub mod stages;
pub(crate) mod submission;
pub(crate) mod summary;
mod trace;
pub mod whole;

pub use chain::{install, installed};
pub use draft::Draft;
pub use record::{
    Charge, Denial, FieldChange, Ground, PolicyOutcome, PolicyResult, Record, Ruling, StageName, StageRuling,
};
pub use request::{Request, Requester};
pub(crate) use sharing::Keyed;
pub use stage::{Reads, Stage};
pub(crate) use submission::admit_as;
pub use summary::Admission;
pub use trace::Trace;
