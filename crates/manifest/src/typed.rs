//! The typed forms of a parsed object. Other crates share these copies of large decoders.

use clearance_model::{Meta, Object, workload::Workload, written::WrittenWorkload};
use serde::Deserialize;

use crate::{Node, tree::ShapeError};

/// The object's `metadata` as it is written.
pub fn meta_of(object: Node<'_>) -> Result<Meta, ShapeError> {
    object.get("metadata").map_or(Ok(Meta::default()), Meta::deserialize)
}

/// The whole workload. `meta` is the object's own.
pub fn workload_of(written: WrittenWorkload<Node<'_>>, meta: Meta) -> Result<Object<Workload>, ShapeError> {
    written.decode(meta)
}
