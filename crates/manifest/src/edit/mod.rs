//! Changes fields in place, and leaves every other byte as it is.
//!
//! Edits are first made to the document as data. The text is then spliced where the two differ, and read again: unless
//! it means exactly that data and has all its comments, the edit is refused.

mod change;
mod emit;
mod layout;
mod splice;

use std::collections::BTreeMap;

use clearance_engine::model::edit::Edit;
pub use emit::to_yaml;
use serde::Deserialize;
use serde_json::Value;

use crate::{Source, Tree};

/// Why a file is left as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsafe {
    #[error("it is not valid UTF-8 or UTF-16")]
    Encoding,
    #[error("a part of it cannot be read")]
    Unreadable,
    #[error("the edit would change more than it should, as through an anchor, a `<<` merge or a repeated key")]
    SideEffect,
    #[error("the edit would lose a comment")]
    LostComment,
}

impl Source {
    /// The whole input, without a byte order mark.
    pub fn text(&self) -> Result<String, Unsafe> {
        let bytes = self.content.window().read(0..self.content.size()).map_err(|_| Unsafe::Unreadable)?.to_vec();
        String::from_utf8(bytes).map_err(|_| Unsafe::Encoding)
    }

    /// The whole input after `edits`, whose places are all in it.
    pub fn edited(&self, edits: &[&Edit]) -> Result<String, Unsafe> {
        let text = self.text()?;
        let mut by_piece: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for edit in edits {
            let origin = edit.place.origin;
            by_piece.entry((origin.offset as usize, origin.length as usize)).or_default().push(*edit);
        }
        let (mut edited, mut done) = (String::with_capacity(text.len()), 0);
        for ((offset, length), edits) in by_piece {
            edited.push_str(text.get(done..offset).ok_or(Unsafe::Unreadable)?);
            done = offset + length;
            edited.push_str(&edit_piece(text.get(offset..done).ok_or(Unsafe::Unreadable)?, &edits)?);
        }
        Ok(edited + &text[done..])
    }
}

fn values(tree: &Tree<'_>) -> Result<Vec<Value>, Unsafe> {
    tree.roots().map(Value::deserialize).collect::<Result<_, _>>().map_err(|_| Unsafe::Unreadable)
}

fn edit_piece(text: &str, edits: &[&Edit]) -> Result<String, Unsafe> {
    let tree = Tree::parse(text).map_err(|_| Unsafe::Unreadable)?;
    let mut wanted = values(&tree)?;
    change::apply(&tree, &mut wanted, edits).ok_or(Unsafe::SideEffect)?;
    let edited = splice::rewrite(text, &tree, &wanted).ok_or(Unsafe::SideEffect)?;

    let result = Tree::parse(&edited).map_err(|_| Unsafe::SideEffect)?;
    if values(&result)? != wanted {
        return Err(Unsafe::SideEffect);
    }
    if layout::comments(text, &tree).len() != layout::comments(&edited, &result).len() {
        return Err(Unsafe::LostComment);
    }
    Ok(edited)
}
