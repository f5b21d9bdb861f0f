//! A `pattern` with its anchors.

mod cure;
mod matcher;
mod references;
mod tree;

pub(super) use cure::cure;
pub(super) use matcher::{Mismatch, Miss, Subject, compare, mismatch};
pub(super) use references::with_references_resolved;
pub(super) use tree::{Anchor, Pattern};
