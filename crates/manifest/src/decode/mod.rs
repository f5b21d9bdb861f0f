//! Pieces of text to the engine's objects.

pub(crate) mod control_plane;
mod decoded;
mod object;
mod olm;
pub mod patch;
mod pool;
mod replica;
mod security_fields;
mod type_name;
mod workload;

use std::{borrow::Cow, io};

use clearance_model::route::SourceId;
pub(crate) use decoded::{Decoded, InOrder};
use object::PieceContext;
pub(crate) use pool::PodPool;
use type_name::TypeName;

use crate::{
    ReadError, Source, SyntaxError, Tree, Value,
    content::{SMALL_BYTES, Window},
    kept_trees::KeptTrees,
    limits,
    split::{Piece, PieceRole},
    text::{count_lines, to_text},
};

/// Decodes the pieces of one input.
pub(crate) struct Decoder<'r> {
    pub id: SourceId,
    pub source: &'r Source,
    pub default_namespace: &'r str,
    pub pods: &'r PodPool,
    pub trees: &'r KeptTrees,
}

/// What a piece leaves for the next, which may be a replica of it.
#[derive(Default)]
struct Previous<'t> {
    tree: Option<Tree<'t>>,
    pod: Option<replica::Model>,
}

impl Decoder<'_> {
    pub fn unreadable(&self, error: &io::Error) -> ReadError {
        ReadError { file: self.source.name.clone(), line: None, message: error.to_string() }
    }

    fn error(&self, line: u32, message: impl Into<String>) -> ReadError {
        ReadError { file: self.source.name.clone(), line: Some(line), message: message.into() }
    }

    /// Decodes `pieces`, which are in order. `item_type` is what their list says of its items, once that is known.
    pub(crate) fn take_batch(
        &self,
        pieces: &[Piece],
        item_type: Option<&TypeName>,
        input: &mut Window<'_>,
        decoded: &mut Decoded,
    ) {
        let is_plain = |piece: &Piece| {
            matches!(piece.role, PieceRole::Document | PieceRole::Item) && piece.size() <= limits::OBJECT_BYTES
        };
        // Neighbours are fetched with one read.
        for run in pieces.chunk_by(|a, b| is_plain(a) && is_plain(b) && b.start.offset - a.end < 4096) {
            let (first, last) = (&run[0], &run[run.len() - 1]);
            let read = match &first.role {
                _ if first.size() > limits::OBJECT_BYTES => {
                    let message = format!(
                        "a document or list item is larger than the limit of {} MiB",
                        limits::OBJECT_BYTES >> 20
                    );
                    decoded.errors.push(self.error(first.start.line, message));
                    continue;
                }
                PieceRole::BadSeparator => {
                    let message = "invalid YAML document separator: only a comment may follow `---` on its line";
                    decoded.errors.push(self.error(first.start.line, message));
                    continue;
                }
                PieceRole::List { items } => self.take_list(first, items, input, decoded),
                PieceRole::Document | PieceRole::Item => {
                    let bytes = input.read(first.start.offset..last.end);
                    bytes.map(|bytes| self.take_run(run, bytes, item_type, decoded))
                }
            };
            decoded.errors.extend(read.err().map(|error| self.unreadable(&error)));
        }
    }

    /// Decodes neighbours, each with what the one before left. `bytes` start at the first.
    fn take_run(&self, run: &[Piece], bytes: &[u8], item_type: Option<&TypeName>, decoded: &mut Decoded) {
        let mut previous = Previous::default();
        for piece in run {
            let from = (piece.start.offset - run[0].start.offset) as usize;
            match to_text(&bytes[from..][..piece.size() as usize]) {
                Cow::Borrowed(text) => previous = self.take_piece(piece, text, previous, item_type, decoded),
                Cow::Owned(text) => drop(self.take_piece(piece, &text, Previous::default(), item_type, decoded)),
            }
        }
    }

    fn take_piece<'t>(
        &self,
        piece: &Piece,
        text: &'t str,
        previous: Previous<'t>,
        item_type: Option<&TypeName>,
        decoded: &mut Decoded,
    ) -> Previous<'t> {
        let (tree, error) = Tree::parse_after(previous.tree, text);
        let mut context = PieceContext::new(self, piece, text, &tree, decoded);
        context.previous_pod = previous.pod;
        for root in tree.roots() {
            if piece.role == PieceRole::Item {
                let item = if root.value() == Value::List { root.items().next() } else { Some(root) };
                item.into_iter().for_each(|item| context.take_split_item(item, item_type));
            } else {
                context.take_document(root);
            }
        }
        let pod = context.last_pod;
        // An item that had to wait for its type has been reported already.
        if let Some(second) = tree.roots().nth(1).filter(|_| piece.role == PieceRole::Item && item_type.is_none()) {
            let missing =
                SyntaxError { offset: second.span().start, message: "invalid JSON: expected `,` or `]`".into() };
            self.take_syntax_error(piece.start.line, text, &missing, true, decoded);
        }
        match error {
            Some(error) if piece.role == PieceRole::Item && error.is_unknown_anchor() => {
                decoded.items_share_anchors = true;
            }
            Some(error) => {
                self.take_syntax_error(piece.start.line, text, &error, piece.role == PieceRole::Item, decoded)
            }
            None => {}
        }
        // Only JSON can be a replica, and a dump's objects are seldom read again.
        if tree.is_json {
            return Previous { tree: Some(tree), pod };
        }
        if self.source.content.size() <= SMALL_BYTES {
            self.trees.offer((self.id, piece.start.offset), tree);
        }
        Previous::default()
    }

    /// Reads what a split list says around its items.
    fn take_list(
        &self,
        list: &Piece,
        items: &std::ops::Range<u64>,
        input: &mut Window<'_>,
        decoded: &mut Decoded,
    ) -> io::Result<()> {
        let mut bytes = input.read(list.start.offset..items.start)?.to_vec();
        bytes.extend(input.read(items.end..list.end)?);
        let text = to_text(&bytes);
        let item_type = match Tree::parse(&text) {
            Ok(tree) => tree.roots().next().map(|root| TypeName::of(root).of_items()),
            Err(error) => {
                decoded.errors.push(
                    self.error(list.start.line, format!("in the list that starts here, outside its items: {error}")),
                );
                None
            }
        };
        decoded.lists.push((list.clone(), item_type.unwrap_or_default()));
        Ok(())
    }

    fn take_syntax_error(
        &self,
        first_line: u32,
        text: &str,
        error: &SyntaxError,
        is_item: bool,
        decoded: &mut Decoded,
    ) {
        let is_wide = text.contains("k\0i\0n\0d");
        let looks_like_manifest = is_item || is_wide || text.contains("apiVersion") || text.contains("\nkind:");
        if self.source.discovered && !looks_like_manifest {
            decoded.skipped += 1;
            return;
        }
        let before = &text.as_bytes()[..error.offset.min(text.trim_end().len())];
        let hint = if is_wide {
            "; this is UTF-16 without a byte order mark: save it as UTF-8"
        } else if text.lines().any(|line| line.starts_with("<<<<<<<")) {
            "; the file holds a merge conflict"
        } else if text.lines().any(|line| line.starts_with("```")) {
            "; remove the Markdown fence around the text"
        } else if text.contains('\u{a0}') {
            "; the text has no-break spaces, as from a web page: replace them with spaces"
        } else if text.lines().any(|line| line.trim_start().starts_with("//") || line.trim_start().starts_with("/*")) {
            "; neither JSON nor YAML has `//` or `/*` comments"
        } else if text.contains("{{") || text.contains("{%") {
            "; if this is a template, render it first"
        } else {
            ""
        };
        decoded.errors.push(self.error(first_line.saturating_add(count_lines(before)), format!("{error}{hint}")));
    }
}
