//! Assembles a tree from a parser's calls, and settles repeated keys and merges.

use std::ops::Range;

use foldhash::HashMap;

use super::{Data, Node, Slot, SyntaxError, Tree};
use crate::limits;

/// A collection that is not closed yet.
struct Open {
    index: u32,
    /// A bit for each key so far. Only when one is hit twice are the keys compared.
    keys_seen: u128,
    may_repeat: bool,
}

pub(super) struct Builder<'t> {
    pub tree: Tree<'t>,
    open: Vec<Open>,
}

impl<'t> Builder<'t> {
    pub fn new(text: &'t str) -> Self {
        let slots = Vec::with_capacity((text.len() / 12).min(1 << 12));
        Self { tree: Tree { text, slots, ..Tree::default() }, open: Vec::with_capacity(16) }
    }

    /// The tree, less a top-level value that is not complete.
    pub fn finish(mut self) -> Tree<'t> {
        if let Some(root) = self.open.first() {
            self.tree.slots.truncate(root.index as usize);
            self.tree.repeated.retain(|(key, _)| *key < root.index);
        }
        self.tree.repeated.sort_unstable();
        self.tree
    }

    pub(crate) fn next_index(&self) -> u32 {
        self.tree.slots.len() as u32
    }

    #[inline]
    pub fn leaf(&mut self, data: Data, span: Range<usize>) {
        let (start, end, next) = (span.start as u32, span.end as u32, self.next_index() + 1);
        self.tree.slots.push(Slot {
            data,
            start,
            end,
            next,
            replaced: false,
            merged: false,
            anchored: false,
            flow: false,
        });
    }

    #[inline]
    pub fn key(&mut self, name: &str, span: Range<usize>) {
        let data = self.tree.hold(name);
        self.leaf(data, span);
        if let Some(map) = self.open.last_mut() {
            let ends = name.bytes().next().unwrap_or(0) as usize * 7 + name.bytes().next_back().unwrap_or(0) as usize;
            let bit = 1 << ((ends + name.len() * 29) % 128);
            map.may_repeat |= map.keys_seen & bit != 0;
            map.keys_seen |= bit;
        }
    }

    pub fn last(&mut self) -> Option<&mut Slot> {
        self.tree.slots.last_mut()
    }

    #[inline]
    pub fn open(&mut self, data: Data, start: usize, flow: bool) -> Result<(), SyntaxError> {
        self.check_nesting(1, start)?;
        self.open.push(Open { index: self.next_index(), keys_seen: 0, may_repeat: false });
        self.leaf(data, start..start);
        if let Some(slot) = self.last() {
            slot.flow = flow;
        }
        Ok(())
    }

    /// Refuses a value with `levels` of nesting of its own where that passes the limit.
    #[inline]
    pub(crate) fn check_nesting(&self, levels: usize, offset: usize) -> Result<(), SyntaxError> {
        if self.open.len() + levels <= limits::NESTING {
            return Ok(());
        }
        Err(SyntaxError { offset, message: format!("nested deeper than the limit of {} levels", limits::NESTING) })
    }

    #[inline]
    pub fn close(&mut self, end: usize) {
        let Some(closed) = self.open.pop() else { return };
        let next = self.next_index();
        let slot = &mut self.tree.slots[closed.index as usize];
        (slot.end, slot.next) = (end as u32, next);
        if closed.may_repeat {
            self.settle_repeats(closed.index);
        }
    }

    /// Replaces the `<<` entry at `key`, which is the last so far, by the entries that it names.
    ///
    /// As in `kubectl`, they take its place in the order: they replace earlier keys, and later keys replace them.
    pub fn merge(&mut self, key: u32) -> Result<(), SyntaxError> {
        let value = Node { tree: &self.tree, index: key + 1 };
        let mut maps = if value.slot().data == Data::List { value.items().collect() } else { vec![value] };
        if maps.iter().any(|map| map.resolved().slot().data != Data::Map) {
            let message = "map merge requires map or sequence of maps as the value".into();
            return Err(SyntaxError { offset: value.span().start, message });
        }
        // The first of several maps wins, so it goes last.
        maps.reverse();
        let copy = |(key, value): (Node<'_>, Node<'_>)| (*key.slot(), value.resolved().index, value.span());
        let entries: Vec<_> = maps.into_iter().flat_map(Node::entries).map(copy).collect();
        self.tree.slots[key as usize].replaced = true;
        for (key, value, span) in entries {
            let next = self.next_index() + 1;
            self.tree.slots.push(Slot { next, merged: true, ..key });
            self.leaf(Data::Alias(value), span);
        }
        if let Some(map) = self.open.last_mut() {
            map.may_repeat = true;
        }
        Ok(())
    }

    #[cold]
    fn settle_repeats(&mut self, map: u32) {
        let keys = || Node { tree: &self.tree, index: map }.entries().map(|(key, _)| (key.as_str(), key.index));
        let small = keys().nth(16).is_none();
        if small && keys().all(|(name, index)| keys().find(|(other, _)| *other == name) == Some((name, index))) {
            return;
        }
        let last: HashMap<_, _> = keys().collect();
        let replaced: Vec<_> = keys().map(|(name, key)| (key, last[&name])).filter(|(key, last)| key != last).collect();
        for (key, winner) in replaced {
            let slot = &mut self.tree.slots[key as usize];
            slot.replaced = true;
            // Replacing a merged entry is what merges are for.
            if !slot.merged {
                self.tree.repeated.push((key, winner));
            }
        }
    }
}
