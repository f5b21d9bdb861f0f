//! The trees of the first YAML that a run reads, which validation and findings would otherwise parse again.

use std::sync::{
    Mutex, MutexGuard, PoisonError,
    atomic::{AtomicUsize, Ordering},
};

use clearance_model::route::SourceId;
use foldhash::HashMap;

use crate::Tree;

/// In bytes. Beyond it, fresh memory costs as much as parsing.
const ROOM: usize = 16 << 20;

/// An input, and the offset of a document or list item in it.
type PieceId = (SourceId, u64);

#[derive(Debug, Default)]
pub(crate) struct KeptTrees {
    by_piece: Mutex<HashMap<PieceId, Tree<'static>>>,
    offered: AtomicUsize,
}

impl KeptTrees {
    fn all(&self) -> MutexGuard<'_, HashMap<PieceId, Tree<'static>>> {
        self.by_piece.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps `tree` if there is room.
    pub fn offer(&self, piece: PieceId, tree: Tree<'_>) {
        if self.offered.fetch_add(tree.bytes(), Ordering::Relaxed) < ROOM {
            self.put_back(piece, tree);
        }
    }

    /// Lends a tree, without its text. Whoever asks meanwhile gets none.
    pub fn take(&self, piece: PieceId) -> Option<Tree<'static>> {
        self.all().remove(&piece)
    }

    pub fn put_back(&self, piece: PieceId, tree: Tree<'_>) {
        self.all().insert(piece, tree.with_text(""));
    }
}
