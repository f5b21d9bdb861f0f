//! What is never shown.

use std::ops::Range;

use crate::{Node, Tree, Value};

/// The spans, in order, of the values that are never shown: the data of Secrets, wherever they stand, and credentials in
/// kubeconfigs.
pub(crate) fn guarded_spans(tree: &Tree<'_>) -> Vec<Range<usize>> {
    merged(tree.nodes().flat_map(secrets_of).collect())
}

/// Those, and the values of environment variables and of a Template's parameters, which often are passwords.
pub(crate) fn unquotable_spans(tree: &Tree<'_>) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    for node in tree.nodes() {
        if node.as_str().is_some_and(holds_a_secret) {
            spans.push(node.span());
        }
        for (key, value) in node.entries() {
            match key.as_str() {
                Some("kind") => spans.append(&mut secrets_of(node)),
                Some("env" | "parameters") => spans.extend(values(value)),
                _ => {}
            }
        }
    }
    merged(spans)
}

fn kind(node: Node<'_>) -> Option<&str> {
    node.get("kind")?.as_str()
}

fn items<'t>(node: Node<'t>, key: &str) -> impl Iterator<Item = Node<'t>> + use<'t> {
    node.get(key).into_iter().flat_map(Node::items)
}

/// The `value` of each item.
fn values(list: Node<'_>) -> impl Iterator<Item = Range<usize>> {
    // A repeated key is a finding, which points at the entry that does not count.
    let entries = list.items().flat_map(|item| item.written_entries().chain(item.entries()));
    entries.filter(|(key, _)| key.as_str() == Some("value")).map(|(_, value)| value.resolved().span())
}

fn secrets_of(node: Node<'_>) -> Vec<Range<usize>> {
    if node.get("secretGenerator").is_some() {
        return items(node, "secretGenerator").flat_map(|one| items(one, "literals")).map(Node::span).collect();
    }
    match (node.value(), kind(node)) {
        (Value::String(text), _) if holds_a_secret(text) => vec![node.span()],
        // Without either key, it is a reference to one.
        (_, Some("Secret")) if ["data", "stringData"].iter().any(|key| node.entry(key).is_some()) => of_secret(node),
        (_, Some("Secret")) if node.get("metadata").is_some() => of_secret(node),
        (_, Some("SecretList")) => items(node, "items").flat_map(of_secret).collect(),
        (_, Some("Template")) if items(node, "objects").any(|object| kind(object) == Some("Secret")) => {
            node.get("parameters").into_iter().flat_map(values).collect()
        }
        (_, Some("Config")) => {
            let entries = items(node, "users").filter_map(|user| user.get("user")).flat_map(Node::entries);
            let public = |key: Node<'_>| key.as_str().is_some_and(|key| key.starts_with("client-certificate"));
            entries.filter(|(key, _)| !public(*key)).map(|(key, value)| key.span().start..value.span().end).collect()
        }
        _ => Vec::new(),
    }
}

/// A manifest in a string, as in a patch or a ConfigMap.
fn holds_a_secret(text: &str) -> bool {
    if text.len() < "kind:Secretdata:".len() || !text.contains("Secret") {
        return false;
    }
    let bare = text.replace([' ', '"', '\''], "");
    bare.contains("kind:Secret") && (bare.contains("data:") || bare.contains("stringData:"))
}

/// Data may be written elsewhere, under an anchor.
fn of_secret(secret: Node<'_>) -> Vec<Range<usize>> {
    let data = ["data", "stringData"].into_iter().filter_map(|key| secret.get(key));
    data.flat_map(Node::entries).map(|(_, value)| value.resolved().span()).chain([secret.span()]).collect()
}

fn merged(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        earlier.end = if overlaps { earlier.end.max(later.end) } else { earlier.end };
        overlaps
    });
    spans
}
