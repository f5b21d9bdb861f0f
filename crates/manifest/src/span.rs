//! The text that a route of keys leads to.

use std::ops::Range;

use clearance_model::route::Step;

use crate::{Node, Value};

/// What to point at: a key with its value, or for an absent field the deepest key or item on the way.
pub(crate) fn span_of(object: Node<'_>, steps: &[Step]) -> Range<usize> {
    let (mut key, mut value) = (None, object);
    for step in steps {
        let next = match step {
            Step::Key(name) => value.entry(name).map(|(key, value)| (Some(key), value)),
            Step::Index(index) => value.items().nth(*index).map(|item| (None, item)),
        };
        let Some(next) = next else { break };
        (key, value) = next;
    }
    // A mapping's name says most about it.
    let inner = || value.entry("name").or_else(|| value.entry("kind")).or_else(|| value.entries().next());
    match key.map(|key| (key, value)).or_else(inner) {
        Some((key, value)) if matches!(value.value(), Value::Map | Value::List) && !value.is_flow() => key.span(),
        Some((key, value)) => key.span().start..value.span().end.max(key.span().end),
        None => value.span(),
    }
}
