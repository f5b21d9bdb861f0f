//! What came of some pieces of one input.

use clearance_engine::cluster::{Annex, Objects};
use rayon::prelude::*;

use super::TypeName;
use crate::{ReadError, split::Piece};

#[derive(Default)]
pub(crate) struct Harvest {
    pub objects: Objects,
    pub annex: Annex,
    /// Kubernetes objects of any kind.
    pub count: usize,
    /// Documents that are no Kubernetes objects.
    pub skipped: usize,
    pub errors: Vec<ReadError>,
    /// Each list that was split, and the type that it gives its items.
    pub lists: Vec<(Piece, TypeName)>,
    /// Items that wait for their list's kind, which `kubectl` writes after them.
    pub untyped_items: Vec<Piece>,
    /// An item uses an anchor that it does not define, so its list cannot be read in parts.
    pub items_share_anchors: bool,
}

impl Harvest {
    pub fn concat(parts: impl IntoIterator<Item = Self>) -> Self {
        let (mut all, mut objects) = (Self::default(), Vec::new());
        for mut part in parts {
            objects.push(std::mem::take(&mut part.objects));
            all = all.followed_by(part);
        }
        Self { objects: Objects::concat(objects), ..all }
    }

    pub fn followed_by(mut self, mut next: Self) -> Self {
        self.objects.append(next.objects);
        self.annex.append(next.annex);
        self.count += next.count;
        self.skipped += next.skipped;
        self.errors.append(&mut next.errors);
        self.lists.append(&mut next.lists);
        self.untyped_items.append(&mut next.untyped_items);
        self.items_share_anchors |= next.items_share_anchors;
        self
    }

    /// Restores the order of the input after a parallel read.
    pub fn sort(&mut self) {
        self.objects.workloads.par_sort_unstable_by_key(|workload| workload.origin);
        self.objects.documents.sort_by_key(|document| document.origin);
        self.objects.strays.sort_by_key(|stray| stray.origin);
        self.errors.sort_by(|a, b| (a.line, &a.message).cmp(&(b.line, &b.message)));
    }
}
