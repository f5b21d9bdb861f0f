//! Whole objects, parsed again from their inputs on demand.

use std::{
    cell::Cell,
    sync::{Arc, Weak},
};

use clearance_model::route::{Origin, SourceId};

use crate::{Node, Tree, content::Content, kept_trees::KeptTrees, text::to_text};

/// The text of every object.
#[derive(Clone, Debug, Default)]
pub struct Originals {
    /// The bytes of every input, by its number less one.
    inputs: Arc<[Arc<Content>]>,
    /// The objects that plans have added, by their `offset`.
    planned: Vec<Arc<Content>>,
    kept: Arc<KeptTrees>,
}

/// A document or list, which may hold many objects.
struct ParsedPiece {
    input: Weak<Content>,
    start: u64,
    text: String,
    tree: Tree<'static>,
}

thread_local! {
    /// Without it, asking for each item of a list would parse the list once for each.
    static LAST: Cell<Option<ParsedPiece>> = const { Cell::new(None) };
}

impl Originals {
    pub(crate) fn new(inputs: impl Iterator<Item = Arc<Content>>, kept: KeptTrees) -> Self {
        Self { inputs: inputs.collect(), planned: Vec::new(), kept: kept.into() }
    }

    pub(crate) fn add(&mut self, json: String) -> Origin {
        let (offset, length) = (self.planned.len() as u64, json.len() as u32);
        self.planned.push(Content::Memory(json.into()).into());
        Origin { source: SourceId::PLANNED, offset, length, ..Origin::default() }
    }

    /// Hands the object at `origin` to `work`. `None` if its text is gone.
    pub fn with_tree<T>(&self, origin: Origin, work: impl FnOnce(Node<'_>) -> T) -> Option<T> {
        self.with_piece(origin, |_, tree| tree.node(origin.node).map(work))?
    }

    /// Hands the text and the tree of the document or list item that holds `origin` to `work`.
    pub(crate) fn with_piece<T>(&self, origin: Origin, work: impl FnOnce(&str, &Tree<'_>) -> T) -> Option<T> {
        let (mut work, mut result) = (Some(work), None);
        self.lend_piece(origin, &mut |text, tree| result = work.take().map(|work| work(text, tree)));
        result
    }

    /// It is not generic, since it has many callers.
    fn lend_piece(&self, origin: Origin, work: &mut dyn FnMut(&str, &Tree<'_>)) -> Option<()> {
        let (input, start) = match origin.source {
            SourceId::PLANNED => (self.planned.get(origin.offset as usize)?, 0),
            SourceId(number) => (self.inputs.get((number as usize).checked_sub(1)?)?, origin.offset),
        };
        let last = LAST.take().filter(|last| last.start == start && last.input.as_ptr() == Arc::as_ptr(input));
        let (text, known) = match last {
            Some(last) => (last.text, Some(last.tree)),
            None => (to_text(input.window().read(start..start + u64::from(origin.length)).ok()?).into_owned(), None),
        };
        let piece = (origin.source, start);
        let kept = known.is_none().then(|| self.kept.take(piece)).flatten();
        let is_kept = kept.is_some();
        let tree = known.or(kept).map_or_else(|| Tree::parse_prefix(&text).0, |tree| tree.with_text(&text));
        work(&text, &tree);
        let tree = tree.with_text("");
        // The text of a list is too long to fetch for each item.
        if is_kept && origin.node == 0 {
            self.kept.put_back(piece, tree);
        } else {
            LAST.set(Some(ParsedPiece { input: Arc::downgrade(input), start, text, tree }));
        }
        Some(())
    }

    /// The object at `origin` as it is written.
    pub fn load(&self, origin: Origin) -> Option<serde_json::Value> {
        self.with_tree(origin, |node| node.to_json())
    }
}
