//! What a renderer needs from the reader, and hands back to it.

mod found;
mod rendered;

pub use clearance_model::unjudged::RenderOutcome;
pub use found::{Opened, OpenedInputs, bounds_around};
pub(crate) use found::{UnopenedInput, open};
pub(crate) use rendered::Origins;
pub use rendered::{Anchor, Provenance, Rendered, RenderedDocument, WrittenIn};

pub use crate::{
    exclusions::Exclusions,
    paths::{real_path, shown},
};
