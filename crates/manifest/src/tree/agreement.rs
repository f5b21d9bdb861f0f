//! Holds the fast paths to the full parsers, for property tests and fuzzers.

use super::{Node, Tree, block, yaml};

impl<'t> Tree<'t> {
    /// Panics if the fast path for block style reads `text` differently. Returns whether it read it at all.
    pub fn assert_block_agrees(text: &str) -> bool {
        let Some(fast) = block::parse(text) else { return false };
        assert_eq!(Ok(fast.described()), yaml::parse(text).map(|full| full.described()));
        true
    }

    /// Panics if a text reads differently after the one before it. Returns how many were read as replicas.
    pub fn assert_replicas_agree(texts: impl IntoIterator<Item = &'t str>) -> usize {
        let (mut previous, mut replicas) = (None, 0);
        for text in texts {
            let (tree, _) = Self::parse_after(previous, text);
            if tree.changed.is_some() {
                assert_eq!(Ok(tree.described()), Self::parse(text).map(|full| full.described()));
                replicas += 1;
            }
            previous = Some(tree);
        }
        replicas
    }

    /// All that a reader can learn of each node.
    fn described(&self) -> Vec<String> {
        let shape = |node: Node<'_>| (node.span(), node.slot().next, node.counts(), node.is_flow());
        self.nodes().map(|node| format!("{:?} {:?}", node.value(), shape(node))).collect()
    }
}
