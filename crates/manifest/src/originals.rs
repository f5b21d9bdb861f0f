//! Whole objects, parsed again from their inputs when the engine asks.

use std::sync::Arc;

use clearance_engine::{cluster::Originals, route::Origin};
use serde::Deserialize;

use crate::{Tree, content::Content, text::to_text};

/// The bytes of every input, by its number less one.
#[derive(Debug)]
pub(crate) struct Contents(pub Vec<Arc<Content>>);

impl Originals for Contents {
    fn load(&self, origin: Origin) -> Option<serde_json::Value> {
        let mut input = self.0.get((origin.source.0 as usize).checked_sub(1)?)?.window();
        let text = to_text(input.read(origin.offset..origin.offset + u64::from(origin.length)).ok()?);
        let (tree, _) = Tree::parse_prefix(&text);
        serde_json::Value::deserialize(tree.node(origin.node)?).ok()
    }
}
