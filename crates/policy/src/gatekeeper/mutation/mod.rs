//! Assign, AssignMetadata, AssignImage and ModifySet.

mod location;
mod mutator;

pub(super) use mutator::Mutator;
