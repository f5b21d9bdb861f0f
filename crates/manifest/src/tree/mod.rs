//! One document as a flat list of nodes with their spans, the same for JSON and YAML.

#[cfg(any(test, fuzzing))]
mod agreement;
mod block;
mod build;
mod deserialize;
mod fields;
mod json;
mod node;
mod replica;
mod scalar;
mod yaml;

pub use deserialize::ShapeError;
use node::Siblings;
pub use node::{Node, Value};

/// Whether `text` without quotes is a string, and not a null, boolean or number.
pub(crate) fn is_plain_string(text: &str) -> bool {
    scalar::resolve(text).is_none()
}

/// Text that is not JSON or YAML as `kubectl` reads them.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// The position in the text, in bytes.
    pub offset: usize,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Data {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// A string that stands in the text as it is.
    Verbatim(u32, u32),
    /// A string in `Tree::decoded`.
    Decoded(u32, u32),
    /// Keys and values follow in turns.
    Map,
    List,
    Alias(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Slot {
    data: Data,
    start: u32,
    end: u32,
    /// The index after this node's last descendant.
    next: u32,
    /// A key whose entry does not count: a later one replaces it, or it is a `<<`.
    replaced: bool,
    /// A key that a `<<` brought in.
    merged: bool,
    anchored: bool,
    /// A collection in brackets or braces.
    flow: bool,
}

/// A parsed document, or a stream of JSON values.
#[derive(Debug, Default)]
pub struct Tree<'t> {
    text: &'t str,
    slots: Vec<Slot>,
    decoded: String,
    /// Each key that a later one replaces, and that later one.
    repeated: Vec<(u32, u32)>,
    /// Where a string is expected, a number or boolean gives the text that spells it.
    pub(crate) scalars_as_written: bool,
    pub(crate) is_json: bool,
    /// Where the tree was made out of the one before it: the nodes that differ, in order. All are scalar values.
    changed: Option<Vec<u32>>,
}

impl<'t> Tree<'t> {
    /// Parses one document. Like `kubectl`, it tries JSON where the text opens with a brace, and then YAML.
    pub fn parse(text: &'t str) -> Result<Self, SyntaxError> {
        match Self::parse_prefix(text) {
            (tree, None) => Ok(tree),
            (_, Some(error)) => Err(error),
        }
    }

    /// Hands `value` to `work` as a node. `None` if it nests too deeply.
    pub fn with_json<T>(value: &serde_json::Value, work: impl FnOnce(Node<'_>) -> T) -> Option<T> {
        Tree::parse(&value.to_string()).ok()?.roots().next().map(work)
    }

    /// The values before the first error, and that error.
    pub(crate) fn parse_prefix(text: &'t str) -> (Self, Option<SyntaxError>) {
        let as_json = text.trim_ascii_start().strip_prefix('{').map(|rest| (rest, json::parse(text)));
        match as_json {
            Some((_, (tree, None))) => (Self { is_json: true, ..tree }, None),
            _ => match (block::parse(text).map_or_else(|| yaml::parse(text), Ok), as_json) {
                (Ok(tree), _) => (tree, None),
                (Err(_), Some((rest, failed))) if rest.trim_ascii_start().starts_with('"') => failed,
                (Err(error), _) => (Self::default(), Some(error)),
            },
        }
    }

    /// Like [`Tree::parse_prefix`], and faster where `text` is much like that of `previous`.
    pub(crate) fn parse_after(previous: Option<Self>, text: &'t str) -> (Self, Option<SyntaxError>) {
        previous
            .and_then(|model| replica::parse(model, text))
            .map_or_else(|| Self::parse_prefix(text), |tree| (tree, None))
    }

    /// The same nodes over another copy of their text, or over none while the tree is put aside.
    pub(crate) fn with_text(self, text: &str) -> Tree<'_> {
        let Self { slots, decoded, repeated, scalars_as_written, is_json, changed, .. } = self;
        Tree { text, slots, decoded, repeated, scalars_as_written, is_json, changed }
    }

    /// The memory that it takes beside its text.
    pub(crate) fn bytes(&self) -> usize {
        self.slots.capacity() * size_of::<Slot>() + self.decoded.capacity()
    }

    /// Every key and value, in the order of the text.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.slots.len() as u32).map(|index| Node { tree: self, index })
    }

    /// The top-level values. A document of only comments has none.
    pub fn roots(&self) -> impl Iterator<Item = Node<'_>> {
        Siblings { tree: self, indices: 0..self.slots.len() as u32 }
    }

    /// The node that [`Node::index`] names.
    pub fn node(&self, index: u32) -> Option<Node<'_>> {
        ((index as usize) < self.slots.len()).then_some(Node { tree: self, index })
    }

    /// Each key inside `within` that a later one replaces, and that later one.
    pub(crate) fn repeated_keys(&self, within: Node<'_>) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
        let from = self.repeated.partition_point(|(key, _)| *key < within.index);
        let end = within.slot().next;
        let inside = self.repeated[from..].iter().take_while(move |(key, _)| *key < end);
        inside.map(|&(key, winner)| (Node { tree: self, index: key }, Node { tree: self, index: winner }))
    }

    /// A string's data, which points into the text where the string is a part of it.
    #[inline]
    fn hold(&mut self, value: &str) -> Data {
        let from = value.as_ptr().addr().wrapping_sub(self.text.as_ptr().addr());
        if from < self.text.len() {
            return Data::Verbatim(from as u32, (from + value.len()) as u32);
        }
        let from = self.decoded.len() as u32;
        self.decoded.push_str(value);
        Data::Decoded(from, self.decoded.len() as u32)
    }

    #[inline]
    fn is_text(&self, data: Data, text: &str) -> bool {
        match data {
            // Most keys differ in length, which takes no look at the text.
            Data::Verbatim(from, to) => {
                (to - from) as usize == text.len()
                    && self.text.as_bytes().get(from as usize..to as usize) == Some(text.as_bytes())
            }
            Data::Alias(index) => self.string(self.slots[index as usize].data) == Some(text),
            other => self.string(other) == Some(text),
        }
    }

    #[inline]
    fn string(&self, data: Data) -> Option<&str> {
        match data {
            Data::Verbatim(from, to) => self.text.get(from as usize..to as usize),
            Data::Decoded(from, to) => self.decoded.get(from as usize..to as usize),
            _ => None,
        }
    }
}
