//! What came of some pieces of one input.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::TypeName;
use crate::{Objects, ReadError, split::Piece};

#[derive(Default)]
pub(crate) struct Decoded {
    pub objects: Objects,

    /// Kubernetes objects of any kind.
    pub count: usize,
    /// Documents that are no Kubernetes objects.
    pub skipped: usize,
    pub errors: Vec<ReadError>,
    /// Each list that was split, and the type that it gives its items.
    pub lists: Vec<(Piece, TypeName)>,
    /// Items that wait for their list's kind, which `kubectl` writes after them.
    pub(crate) untyped_items: Vec<Piece>,
    /// An item uses an anchor that it does not define, so its list cannot be read in parts.
    pub(crate) items_share_anchors: bool,
}

impl Decoded {
    pub fn concat(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut all, mut objects) = (Self::default(), Vec::new());
        for mut part in parts {
            objects.push(std::mem::take(&mut part.objects));
            all.append(part);
        }
        Self { objects: Objects::concat(objects), ..all }
    }

    pub fn append(&mut self, mut next: Self) {
        self.objects.append(next.objects);

        self.count += next.count;
        self.skipped += next.skipped;
        self.errors.append(&mut next.errors);
        self.lists.append(&mut next.lists);
        self.untyped_items.append(&mut next.untyped_items);
        self.items_share_anchors |= next.items_share_anchors;
    }

    /// Restores the order of the input after a parallel read.
    pub fn sort(&mut self) {
        self.objects.workloads.par_sort_unstable_by_key(|workload| workload.origin);
        self.objects.documents.sort_by_key(|document| document.origin);
        self.objects.strays.sort_by_key(|stray| stray.origin);
        self.errors.sort_by(|a, b| (a.line, &a.message).cmp(&(b.line, &b.message)));
    }
}

/// Joins numbered parts as they come. Joining them at the end would hold a large cluster twice.
#[derive(Default)]
pub(crate) struct InOrder {
    pub all: Decoded,
    next: usize,
    early: BTreeMap<usize, Decoded>,
}

impl InOrder {
    pub fn add(&mut self, position: usize, part: Decoded) {
        self.early.insert(position, part);
        while let Some(part) = self.early.remove(&self.next) {
            self.all.append(part);
            self.next += 1;
        }
    }
}
