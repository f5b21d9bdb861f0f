//! Changes fields in place, and leaves every other byte as it is.
//!
//! Edits are first made to the document as data. The text is then spliced where the two differ, and read again: unless
//! it means exactly that data and has all its comments, the edit is refused.

mod change;
mod emit;
mod layout;
mod splice;

use std::collections::BTreeMap;

use clearance_model::edit::Edit;
pub use emit::to_yaml;
use serde::Deserialize;
use serde_json::Value;

use crate::{Source, Tree, documents::for_each_document};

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
    spliced(text, &tree, &wanted)
}

/// `text`, with its documents as `change` leaves them. A text without any gets the one that it adds.
pub fn rewritten(text: &str, change: impl FnOnce(&mut Vec<Value>)) -> Result<String, Unsafe> {
    let (mut before, mut is_sound) = (Vec::new(), true);
    for_each_document(text, |document| {
        let own = values(&document.tree).ok().filter(|_| document.error.is_none());
        is_sound &= own.is_some();
        before.extend(own.into_iter().flatten().filter(|value| !value.is_null()));
    });
    let mut after = before.clone();
    change(&mut after);
    if !is_sound || (after.len() != before.len() && !before.is_empty()) {
        return Err(Unsafe::Unreadable);
    }
    if before.is_empty() {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        return Ok(after.first().map_or(text.into(), |new| format!("{text}{gap}{}", to_yaml(new))));
    }
    let (mut after, mut pieces) = (after.into_iter(), Vec::new());
    for_each_document(text, |document| {
        let old = values(&document.tree).unwrap_or_default();
        let new: Vec<_> = old
            .iter()
            .map(|value| if value.is_null() { Value::Null } else { after.next().unwrap_or_default() })
            .collect();
        let range = document.offset..document.offset + document.text.len();
        pieces.extend((new != old).then(|| (range, spliced(document.text, &document.tree, &new))));
    });
    let mut edited = text.to_owned();
    for (range, piece) in pieces.into_iter().rev() {
        edited.replace_range(range, &piece?);
    }
    Ok(edited)
}

fn spliced(text: &str, tree: &Tree<'_>, wanted: &[Value]) -> Result<String, Unsafe> {
    let edited = splice::rewrite(text, tree, wanted).ok_or(Unsafe::SideEffect)?;

    let result = Tree::parse(&edited).map_err(|_| Unsafe::SideEffect)?;
    if values(&result)? != wanted {
        return Err(Unsafe::SideEffect);
    }
    if layout::comments(text, tree).len() != layout::comments(&edited, &result).len() {
        return Err(Unsafe::LostComment);
    }
    Ok(edited)
}
