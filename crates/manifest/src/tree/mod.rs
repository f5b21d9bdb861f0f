//! One document as a flat list of nodes with their spans, the same for JSON and YAML.

#[cfg(any(test, fuzzing))]
mod agreement;
mod block;
mod build;
mod deserialize;
mod json;
mod replica;
mod scalar;
mod yaml;

use std::ops::Range;

pub use deserialize::ShapeError;

use clearance_engine::route::{Route, Step};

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
    is_json: bool,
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
    fn string(&self, data: Data) -> Option<&str> {
        match data {
            Data::Verbatim(from, to) => self.text.get(from as usize..to as usize),
            Data::Decoded(from, to) => self.decoded.get(from as usize..to as usize),
            _ => None,
        }
    }
}

/// What a node holds, with aliases followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'t> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(&'t str),
    Map,
    List,
}

/// A value or key in a [`Tree`]. It is a serde deserializer.
#[derive(Clone, Copy, Debug)]
pub struct Node<'t> {
    tree: &'t Tree<'t>,
    index: u32,
}

impl<'t> Node<'t> {
    #[inline]
    fn slot(self) -> &'t Slot {
        &self.tree.slots[self.index as usize]
    }

    /// The node's position in its tree.
    pub fn index(self) -> u32 {
        self.index
    }

    pub(crate) fn tree(self) -> &'t Tree<'t> {
        self.tree
    }

    /// Every key and value that is written inside the node.
    pub(crate) fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index + 1..self.slot().next).map(move |index| Self { index, ..self })
    }

    /// Those that differ from the previous tree's, if this one was made out of it.
    pub(crate) fn changed_descendants(self) -> Option<&'t [u32]> {
        let changed = self.tree.changed.as_ref()?;
        let before = |index: u32| changed.partition_point(|one| *one < index);
        Some(&changed[before(self.index)..before(self.slot().next)])
    }

    /// The bytes of the text that the node covers.
    pub fn span(self) -> Range<usize> {
        self.slot().start as usize..self.slot().end as usize
    }

    /// The node that an alias stands for, or this one.
    #[inline]
    pub fn resolved(self) -> Self {
        match self.slot().data {
            Data::Alias(index) => Self { index, ..self },
            _ => self,
        }
    }

    /// What the node holds.
    #[inline]
    pub fn value(self) -> Value<'t> {
        match self.resolved().slot().data {
            Data::Null | Data::Alias(_) => Value::Null,
            Data::Bool(value) => Value::Bool(value),
            Data::Int(value) => Value::Int(value),
            Data::Float(value) => Value::Float(value),
            Data::Map => Value::Map,
            Data::List => Value::List,
            text => Value::String(self.tree.string(text).unwrap_or_default()),
        }
    }

    /// The string, if the node is one.
    #[inline]
    pub fn as_str(self) -> Option<&'t str> {
        self.tree.string(self.resolved().slot().data)
    }

    /// Whether the node is null or was left empty.
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self.resolved().slot().data, Data::Null)
    }

    /// Whether the node is a collection in brackets or braces.
    pub fn is_flow(self) -> bool {
        self.slot().flow
    }

    /// Whether the node is written as `*name`, or is the value of an entry that a merge brought in.
    pub(crate) fn is_alias(self) -> bool {
        matches!(self.slot().data, Data::Alias(_))
    }

    /// Whether this key's entry counts: it is no `<<`, and no later key replaces it.
    pub(crate) fn counts(self) -> bool {
        !self.slot().replaced
    }

    /// A mapping's keys and values as they stand in the text.
    pub(crate) fn written_entries(self) -> impl Iterator<Item = (Self, Self)> {
        self.all_entries().filter(|(key, _)| !key.slot().merged)
    }

    /// Whether an alias may stand for the node.
    pub fn is_anchored(self) -> bool {
        self.slot().anchored
    }

    #[inline]
    fn children_if(self, shape: Data) -> Siblings<'t> {
        let node = self.resolved();
        let first = node.index + 1;
        let end = if node.slot().data == shape { node.slot().next } else { first };
        Siblings { tree: self.tree, indices: first..end }
    }

    /// A list's items. Any other node has none.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children_if(Data::List)
    }

    /// A mapping's keys and values as written, with those that do not count.
    fn all_entries(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children_if(Data::Map);
        std::iter::from_fn(move || Some((children.next()?, children.next()?)))
    }

    /// A mapping's keys and values, after merges and with the last of a repeated key. Any other node has none.
    pub fn entries(self) -> impl Iterator<Item = (Self, Self)> {
        self.all_entries().filter(|(key, _)| key.counts())
    }

    /// The key `name` of a mapping, and its value.
    pub fn entry(self, name: &str) -> Option<(Self, Self)> {
        self.entries().find(|(key, _)| key.as_str() == Some(name))
    }

    /// The value of the key `name`, unless it is absent or null.
    pub fn get(self, name: &str) -> Option<Self> {
        self.entry(name).map(|(_, value)| value).filter(|value| !value.is_null())
    }

    /// The value behind a series of keys, unless it is absent or null.
    pub fn at(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The way from this node down to `target`, which is written inside it.
    pub(crate) fn route_to(self, target: Self) -> Route {
        let holds = |node: Self| (node.index..node.slot().next).contains(&target.index);
        let (mut route, mut node) = (Route::default(), self);
        while node.index != target.index {
            let (step, child) = if let Some((index, item)) = node.items().enumerate().find(|(_, item)| holds(*item)) {
                (Step::Index(index), item)
            } else if let Some((key, value)) = node.all_entries().find(|(key, value)| holds(*key) || holds(*value)) {
                (key.as_str().unwrap_or_default().into(), if holds(key) { key } else { value })
            } else {
                break;
            };
            route.0.push(step);
            node = child;
        }
        route
    }
}

struct Siblings<'t> {
    tree: &'t Tree<'t>,
    indices: Range<u32>,
}

impl<'t> Iterator for Siblings<'t> {
    type Item = Node<'t>;

    #[inline]
    fn next(&mut self) -> Option<Node<'t>> {
        let node = (!self.indices.is_empty()).then_some(Node { tree: self.tree, index: self.indices.start })?;
        self.indices.start = node.slot().next;
        Some(node)
    }
}
