//! What is never shown.

use std::ops::Range;

use crate::{Node, Tree};

/// The spans, in order, of the values that are never shown: the data of Secrets, and credentials in kubeconfigs.
pub(crate) fn guarded_spans(tree: &Tree<'_>) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut objects: Vec<_> = tree.roots().map(|root| (root, false)).collect();
    while let Some((node, in_secret_list)) = objects.pop() {
        let kind = node.get("kind").and_then(Node::as_str);
        if in_secret_list || kind == Some("Secret") {
            spans.push(node.span());
            // Data may be written elsewhere, under an anchor.
            let data = ["data", "stringData"].into_iter().filter_map(|key| node.get(key));
            spans.extend(data.flat_map(Node::entries).map(|(_, value)| value.resolved().span()));
        } else if kind == Some("Config") {
            let credentials = node.get("users").into_iter().flat_map(Node::items).filter_map(|user| user.get("user"));
            let entries = credentials.flat_map(Node::entries);
            let public = |key: Node<'_>| key.as_str().is_some_and(|key| key.starts_with("client-certificate"));
            spans.extend(
                entries.filter(|(key, _)| !public(*key)).map(|(key, value)| key.span().start..value.span().end),
            );
        }
        let items = node.items().chain(node.get("items").into_iter().flat_map(Node::items));
        objects.extend(items.map(|item| (item, kind == Some("SecretList"))));
    }
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
        overlaps
    });
    spans
}
