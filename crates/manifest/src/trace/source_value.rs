//! Which of a chart's values gives a field. A template's text only suggests one, so the values must bear it out.

use clearance_model::route::Step;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use super::Field;
use crate::Node;

fn at<'v>(values: &'v Value, key: &str) -> &'v Value {
    key.split('.').filter(|part| !part.is_empty()).fold(values, |value, part| &value[part])
}

/// A template may quote a number.
fn is_rendered_as(value: &Value, rendered: Node<'_>) -> bool {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    Value::deserialize(rendered).is_ok_and(|own| own == *value || text(&own) == text(value))
}

fn has_each_key(value: &Value, rendered: Node<'_>) -> bool {
    rendered.entries().all(|(key, _)| key.as_str().is_some_and(|key| value.get(key).is_some()))
}

/// The field's own key, if the value at `key` is what is rendered after the first `depth` of its steps.
pub(super) fn confirmed(values: &Value, key: String, field: Field<'_>, depth: usize) -> Option<String> {
    let field = field.up_to_last_key()?;
    let (start, rest) = field.steps.split_at(depth.min(field.steps.len()));
    // A key names no position in a list.
    let (whole, value) = rest.iter().fold((key.clone(), at(values, &key)), |(whole, value), step| match step {
        Step::Key(next) => (format!("{whole}.{next}"), &value[next.as_str()]),
        Step::Index(index) => (whole, &value[index]),
    });
    let is_borne_out = match field.value() {
        Some(rendered) => is_rendered_as(value, rendered),
        None if rest.iter().any(|step| matches!(step, Step::Index(_))) => false,
        None => Field { steps: start, ..field }.value().is_none_or(|holder| has_each_key(at(values, &key), holder)),
    };
    is_borne_out.then_some(whole)
}

/// The key of the only value under `prefix` that has the field's name and content. Of several, the only one that has its
/// neighbours too.
pub(super) fn only_namesake(values: &Value, prefix: &str, field: Field<'_>) -> Option<String> {
    let field = field.up_to_last_key()?;
    let (Step::Key(name), start) = field.steps.split_last()? else { return None };
    let (rendered, holder) = (field.value()?, Field { steps: start, ..field }.value()?);
    let (mut waiting, mut found) = (vec![(prefix.to_owned(), at(values, prefix))], Vec::new());
    while let Some((keys, value)) = waiting.pop() {
        waiting.extend(value.as_object().into_iter().flatten().map(|(key, inner)| (format!("{keys}{key}."), inner)));
        if value.get(name.as_str()).is_some_and(|own| is_rendered_as(own, rendered)) {
            found.push((format!("{keys}{name}"), value));
        }
    }
    let is_alone = found.len() == 1;
    let fitting = found.into_iter().filter(|(_, value)| is_alone || has_each_key(value, holder));
    fitting.map(|(key, _)| key).exactly_one().ok()
}
