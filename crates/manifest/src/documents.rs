//! Questions about a whole text, for the few callers that need more than gates read.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    Tree,
    secrets::guarded_spans,
    source::{Content, count_lines},
    split::{self, Lists},
};

/// Calls `visit` with each document of `text` that can be parsed, its text and its first line.
fn for_each_document(text: &str, mut visit: impl FnMut(&Tree<'_>, &str, u32)) {
    for piece in split::batches(&Content::Memory(text.into()), Lists::Whole).flatten().flatten() {
        let document = text.get(piece.start.offset as usize..piece.end as usize).unwrap_or_default();
        visit(&Tree::parse_prefix(document).0, document, piece.start.line);
    }
}

/// Every document of `text` as data, with each list replaced by its items.
pub fn objects_in(text: &str) -> Vec<Value> {
    fn flatten(mut value: Value, objects: &mut Vec<Value>) {
        match value.get_mut("items").and_then(Value::as_array_mut) {
            Some(items) => items.drain(..).for_each(|item| flatten(item, objects)),
            None => objects.extend(value.is_object().then_some(value)),
        }
    }
    let mut objects = Vec::new();
    for_each_document(text, |tree, _, _| {
        tree.roots().flat_map(Value::deserialize).for_each(|value| flatten(value, &mut objects))
    });
    objects
}

/// The lines of `text`, counted from 1, that hold a Secret or a kubeconfig's credentials.
pub fn secret_lines(text: &str) -> Vec<RangeInclusive<u32>> {
    let mut lines = Vec::new();
    for_each_document(text, |tree, document, first_line| {
        let (mut line, mut counted) = (first_line, 0);
        let mut line_of = |position: usize| {
            line += count_lines(&document.as_bytes()[counted..position.max(counted)]);
            counted = position.max(counted);
            line
        };
        lines.extend(
            guarded_spans(tree).into_iter().map(|span| line_of(span.start)..=line_of(span.end.saturating_sub(1))),
        );
    });
    lines
}
