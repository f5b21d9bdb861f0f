//! How a document is laid out: its lines, indentation and comments.

use std::ops::Range;

use super::emit::Indentation;
use crate::{Node, Tree, Value};

/// A document's text, and the habits that new text should follow.
pub(super) struct Layout<'t> {
    pub text: &'t str,
    pub line_end: &'static str,
    pub(crate) indentation: Indentation,
    pub is_json: bool,
    /// JSON without a space after its colons.
    pub is_compact: bool,
    pub(crate) is_one_line: bool,
    /// Where each line starts.
    lines: Vec<usize>,
    /// In order.
    comments: Vec<Range<usize>>,
}

impl<'t> Layout<'t> {
    pub fn new(text: &'t str, tree: &Tree<'_>) -> Self {
        let is_json = text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut layout = Self {
            text,
            line_end,
            indentation: Indentation::default(),
            is_json,
            is_compact: is_json && !text.contains("\": "),
            is_one_line: !text.trim().contains('\n'),
            lines: [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1)).collect(),
            comments: comments(text, tree),
        };
        let step = |shape: Value<'_>| {
            let entries = tree.nodes().filter(|node| is_json || !node.is_flow()).flat_map(Node::entries);
            let mut nested = entries
                .filter(|(_, value)| value.value() == shape && !value.is_alias() && (is_json || !value.is_flow()));
            nested.find_map(|(key, value)| {
                let first = if shape == Value::Map {
                    value.entries().next()?.0.span().start
                } else {
                    layout.dash(value.items().next()?)?
                };
                layout.starts_line(first).then(|| layout.column(first).checked_sub(layout.column(key.span().start)))?
            })
        };
        let mapping = step(Value::Map).filter(|step| *step > 0).unwrap_or(2);
        layout.indentation = Indentation { mapping, list: step(Value::List).unwrap_or(mapping) };
        layout
    }

    pub fn line_start(&self, position: usize) -> usize {
        self.lines[self.lines.partition_point(|start| *start <= position) - 1]
    }

    /// Where the line that holds `position` ends, before its line end.
    pub(crate) fn line_stop(&self, position: usize) -> usize {
        self.text[position..].find(['\r', '\n']).map_or(self.text.len(), |found| position + found)
    }

    pub fn column(&self, position: usize) -> usize {
        position - self.line_start(position)
    }

    /// Whether only white space stands before `position` on its line.
    pub(crate) fn starts_line(&self, position: usize) -> bool {
        let before = self.text[..position].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n')
    }

    /// The position of the dash before an item of a block list.
    pub fn dash(&self, item: Node<'_>) -> Option<usize> {
        let before = self.text[..item.span().start].trim_end();
        before.ends_with('-').then(|| before.len() - 1)
    }

    /// Where `node` ends, less the line ends that a block scalar counts as its own.
    pub fn end(&self, node: Node<'_>) -> usize {
        self.text[..node.span().end].trim_end().len()
    }

    /// Where new entries go in a block at `column` whose last node is `last`: past comments that stand deeper.
    pub(crate) fn block_stop(&self, last: Node<'_>, column: usize) -> usize {
        let mut stop = self.line_stop(self.end(last));
        for comment in self.comments_in(stop..self.text.len()) {
            if !self.text[stop..comment.start].trim().is_empty() || self.column(comment.start) <= column {
                break;
            }
            stop = comment.end;
        }
        stop
    }

    pub(crate) fn comments_in(&self, range: Range<usize>) -> &[Range<usize>] {
        let before = |position: usize| self.comments.partition_point(|comment| comment.start < position);
        &self.comments[before(range.start)..before(range.end)]
    }

    /// Each of `lines` after a line end, at `column`.
    pub(crate) fn lines_at(&self, column: usize, lines: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        lines.into_iter().map(|line| format!("{}{:column$}{}", self.line_end, "", line.as_ref())).collect()
    }
}

/// Each comment: from a `#` outside every scalar to the end of its line.
pub(super) fn comments(text: &str, tree: &Tree<'_>) -> Vec<Range<usize>> {
    let scalars = tree.nodes().filter(|node| node.is_alias() || !matches!(node.value(), Value::Map | Value::List));
    let (mut found, mut from) = (Vec::new(), 0);
    // The entries that a merge brings in repeat earlier spans, and leave `from` where it is.
    for scalar in scalars.map(Node::span).chain(std::iter::once(text.len()..text.len())) {
        while let Some(hash) = text.get(from..scalar.start).and_then(|gap| gap.find('#')) {
            let start = from + hash;
            from = text[start..].find(['\r', '\n']).map_or(text.len(), |length| start + length);
            found.push(start..from);
        }
        from = from.max(scalar.end);
    }
    found
}
