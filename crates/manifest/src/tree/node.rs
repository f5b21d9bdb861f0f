//! Finding one's way in a tree.

use std::ops::Range;

use clearance_model::route::{Route, Step};

use super::{Data, Slot, Tree};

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
    pub(super) tree: &'t Tree<'t>,
    pub(super) index: u32,
}

impl<'t> Node<'t> {
    #[inline]
    pub(super) fn slot(self) -> &'t Slot {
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
    pub fn descendants(self) -> impl Iterator<Item = Self> {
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
    pub(crate) fn is_flow(self) -> bool {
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
    pub(crate) fn is_anchored(self) -> bool {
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
        // A loop over the slots, for nothing is called more often.
        let Siblings { tree, indices: Range { start: mut key, end } } = self.children_if(Data::Map);
        while key < end {
            let slot = &tree.slots[key as usize];
            if tree.is_text(slot.data, name) && !slot.replaced {
                return (slot.next < end).then_some((Self { tree, index: key }, Self { tree, index: slot.next }));
            }
            key = tree.slots.get(slot.next as usize)?.next;
        }
        None
    }

    /// The value of the key `name`, unless it is absent or null.
    pub fn get(self, name: &str) -> Option<Self> {
        self.entry(name).map(|(_, value)| value).filter(|value| !value.is_null())
    }

    /// The value behind a series of keys, unless it is absent or null.
    pub fn at(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The value at the end of `steps`, which may be null.
    pub fn along(self, steps: &[Step]) -> Option<Self> {
        steps.iter().try_fold(self, |node, step| match step {
            Step::Key(key) => node.entry(key).map(|(_, value)| value),
            Step::Index(index) => node.items().nth(*index),
        })
    }

    /// The node and all that is inside it.
    pub fn to_json(self) -> serde_json::Value {
        match self.value() {
            Value::Null => serde_json::Value::Null,
            Value::Bool(flag) => flag.into(),
            Value::Int(number) => number.into(),
            Value::Float(number) => number.into(),
            Value::String(text) => text.into(),
            Value::List => self.items().map(Self::to_json).collect(),
            Value::Map => {
                let mut map = serde_json::Map::with_capacity(self.entries().count());
                map.extend(
                    self.entries().map(|(key, value)| (key.as_str().unwrap_or_default().into(), value.to_json())),
                );
                map.into()
            }
        }
    }

    /// A number or a boolean as it is written, such as `1.10` or `yes`.
    pub fn bare_scalar(self) -> Option<&'t str> {
        let written = self.tree.text.get(self.resolved().span())?.rsplit(' ').next();
        written.filter(|_| matches!(self.value(), Value::Bool(_) | Value::Int(_) | Value::Float(_)))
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

pub(super) struct Siblings<'t> {
    pub tree: &'t Tree<'t>,
    pub indices: Range<u32>,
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
