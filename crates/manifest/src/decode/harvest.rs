//! What came of some pieces of one input.

use clearance_engine::cluster::Objects;
use rayon::prelude::*;

use super::TypeName;
use crate::{ReadError, split::Piece};

#[derive(Default)]
pub(crate) struct Harvest {
    pub objects: Objects,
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
            objects.push(part.objects);
            all.count += part.count;
            all.skipped += part.skipped;
            all.errors.append(&mut part.errors);
            all.lists.append(&mut part.lists);
            all.untyped_items.append(&mut part.untyped_items);
            all.items_share_anchors |= part.items_share_anchors;
        }
        Self { objects: Objects::concat(objects), ..all }
    }

    /// Restores the order of the input after a parallel read.
    pub fn sort(&mut self) {
        self.objects.workloads.par_sort_unstable_by_key(|workload| workload.origin);
        self.objects.documents.sort_by_key(|document| document.origin);
        self.objects.strays.sort_by_key(|stray| stray.origin);
        self.errors.sort_by(|a, b| (a.line, &a.message).cmp(&(b.line, &b.message)));
    }
}
