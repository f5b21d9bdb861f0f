//! Label selectors over JSON, where labels may be unknown.

use clearance_cel::value::{Fallible, Fault, json};
use clearance_model::selector::{LabelSelector, Operator};
use serde_json::Value;

/// The label that holds a namespace's name.
pub(crate) const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Whether every test holds. One that fails decides, even beside one that is unknown.
pub(crate) fn all(tests: impl IntoIterator<Item = Fallible<bool>>) -> Fallible<bool> {
    let mut fault: Option<Fault> = None;
    for test in tests {
        match test {
            Ok(true) => {}
            Ok(false) => return Ok(false),
            Err(later) => fault = Some(fault.into_iter().fold(later, |later, first| first.or(later))),
        }
    }
    fault.map_or(Ok(true), Err)
}

/// Whether any test holds. One that does decides, even beside one that is unknown.
pub(crate) fn any(tests: impl IntoIterator<Item = Fallible<bool>>) -> Fallible<bool> {
    all(tests.into_iter().map(|test| test.map(|holds| !holds))).map(|none| !none)
}

fn label<'v>(labels: &'v Value, key: &str) -> Fallible<Option<&'v str>> {
    match labels {
        Value::String(hidden) => json::revealed(hidden).map(|_| None),
        labels => json::at(labels, &[key]).as_str().map(json::revealed).transpose(),
    }
}

fn holds<'v>(selector: &LabelSelector, label: impl Fn(&str) -> Fallible<Option<&'v str>>) -> Fallible<bool> {
    let pairs = selector.match_labels.iter().map(|(key, wanted)| Ok(label(key)? == Some(wanted)));
    all(pairs.chain(selector.match_expressions.iter().map(|requirement| {
        let found = label(&requirement.key)?;
        let is_listed = found.is_some_and(|found| requirement.values.iter().any(|value| value == found));
        Ok(match requirement.operator {
            Operator::In => is_listed,
            Operator::NotIn => !is_listed,
            Operator::Exists => found.is_some(),
            Operator::DoesNotExist => found.is_none(),
        })
    })))
}

pub(crate) fn is_empty(selector: &LabelSelector) -> bool {
    selector.match_labels.iter().next().is_none() && selector.match_expressions.is_empty()
}

pub(crate) fn selects(selector: &LabelSelector, object: &Value) -> Fallible<bool> {
    holds(selector, |key| label(json::at(object, &["metadata", "labels"]), key))
}

/// The same for a Namespace, whose name is a label even where the others are unknown.
pub(crate) fn selects_namespace(selector: &LabelSelector, namespace: &Value) -> Fallible<bool> {
    holds(selector, |key| match key {
        NAME_LABEL => Ok(json::at(namespace, &["metadata", "name"]).as_str()),
        _ => label(json::at(namespace, &["metadata", "labels"]), key),
    })
}
