//! Questions about a whole text, for the few callers that need more than gates read.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::Value;

use crate::{
    SyntaxError, Tree,
    content::Content,
    secrets::guarded_spans,
    split::{Batches, Lists},
    text::count_lines,
};

/// One document, as far as it can be parsed.
pub(crate) struct Document<'t> {
    pub text: &'t str,
    /// Its first line in the whole text.
    pub line: u32,
    pub offset: usize,
    pub tree: Tree<'t>,
    pub error: Option<SyntaxError>,
}

pub(crate) fn for_each_document(whole: &str, mut visit: impl FnMut(Document<'_>)) {
    let content = Content::Memory(whole.into());
    let mut batches = Batches::new(&content, Lists::Whole);
    for piece in std::iter::from_fn(|| batches.next(&mut content.window())).flatten().flatten() {
        let text = whole.get(piece.start.offset as usize..piece.end as usize).unwrap_or_default();
        let (tree, error) = Tree::parse_prefix(text);
        visit(Document { text, line: piece.start.line, offset: piece.start.offset as usize, tree, error });
    }
}

/// Every document of `text` as data.
pub fn documents_in(text: &str) -> Vec<Value> {
    let mut documents = Vec::new();
    for_each_document(text, |Document { tree, .. }| documents.extend(tree.roots().flat_map(Value::deserialize)));
    documents
}

/// The line and the words of the first fault in the YAML of `text`.
pub fn syntax_error(text: &str) -> Option<(u32, String)> {
    let mut first = None;
    for_each_document(text, |Document { text, line, error, .. }| {
        let before = |offset: usize| count_lines(&text.as_bytes()[..offset.min(text.len())]);
        first = first.take().or(error.map(|error| (line + before(error.offset), error.message)));
    });
    first
}

/// Whether Helm creates `object` only for `helm test`.
pub fn is_test_hook(object: &Value) -> bool {
    let events = object["metadata"]["annotations"]["helm.sh/hook"].as_str();
    events.is_some_and(|events| events.split(',').all(|event| event.trim().starts_with("test")))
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
    documents_in(text).into_iter().for_each(|document| flatten(document, &mut objects));
    objects
}

/// The lines of `text`, counted from 1, that hold a Secret or a kubeconfig's credentials.
pub fn secret_lines(text: &str) -> Vec<RangeInclusive<u32>> {
    let mut lines = Vec::new();
    for_each_document(text, |Document { text, mut line, tree, .. }| {
        let mut counted = 0;
        let mut line_of = |position: usize| {
            line += count_lines(&text.as_bytes()[counted..position.max(counted)]);
            counted = position.max(counted);
            line
        };
        lines.extend(
            guarded_spans(&tree).into_iter().map(|span| line_of(span.start)..=line_of(span.end.saturating_sub(1))),
        );
    });
    lines
}
