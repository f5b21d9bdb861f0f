//! What a renderer needs from the reader, and hands back to it.

mod found;
mod rendered;

pub use clearance_engine::model::unjudged::Outcome;
pub(crate) use found::{Entry, open};
pub use found::{Found, Opened, bounds_around};
pub(crate) use rendered::Origins;
pub use rendered::{Anchor, Document, Provenance, Rendered, Written};

pub use crate::{
    exclusions::Exclusions,
    paths::{real_path, shown},
};
