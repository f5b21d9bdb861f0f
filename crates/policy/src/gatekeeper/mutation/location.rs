//! A mutator's `location`, such as `spec.containers[name: *].image`, and the walk along it.

use clearance_cel::value::{Fallible, fail};
use serde_json::{Map, Value};

const LONGEST: usize = 64;

#[derive(PartialEq)]
pub(super) enum LocationStep {
    Key(String),
    /// The items whose `key` has this value, or all.
    Item {
        key: String,
        value: Option<Value>,
    },
}

/// A step, and whether what it reaches must exist, or must not.
pub(super) struct Tested {
    pub step: LocationStep,
    pub(crate) must_exist: Option<bool>,
}

/// A word, which may be in quotes, and the text after it.
fn word(text: &str) -> Option<(String, &str)> {
    let text = text.trim_start();
    let (word, rest) = match text.chars().next()? {
        quote @ ('"' | '\'') => text[1..].split_once(quote)?,
        _ => text.split_at(text.find(['.', '[', ']', ':', ' ']).unwrap_or(text.len())),
    };
    (!word.is_empty()).then(|| (word.into(), rest.trim_start()))
}

pub(super) fn parse(mut text: &str) -> Option<Vec<LocationStep>> {
    let mut steps = Vec::new();
    while steps.len() < LONGEST {
        let (key, mut rest) = word(text)?;
        steps.push(LocationStep::Key(key));
        if let Some(inside) = rest.strip_prefix('[') {
            let (key, after) = word(inside)?;
            let written = after.strip_prefix(':')?.trim_start();
            let (value, after) = word(written)?;
            let value = match value.parse::<i64>() {
                _ if written.starts_with('*') => None,
                Ok(number) if written.starts_with(&value) => Some(number.into()),
                _ => Some(value.into()),
            };
            steps.push(LocationStep::Item { key, value });
            rest = after.strip_prefix(']')?;
        }
        if rest.trim().is_empty() {
            return Some(steps);
        }
        text = rest.strip_prefix('.')?;
    }
    None
}

/// Calls `set` on each field at the end of `path`, which is null if it is absent. What is missing on the way is made,
/// and kept only if some field was reached, which is the result.
pub(super) fn visit(value: &mut Value, path: &[Tested], set: &dyn Fn(&mut Value) -> Fallible<()>) -> Fallible<bool> {
    let Some((Tested { step, must_exist }, rest)) = path.split_first() else { return set(value).map(|()| true) };
    let allows = |exists: bool| must_exist.is_none_or(|wanted| wanted == exists);
    if value.is_null() {
        let mut made =
            if let LocationStep::Key(_) = step { Value::Object(Map::new()) } else { Value::Array(Vec::new()) };
        return visit(&mut made, path, set).inspect(|is_reached| *value = if *is_reached { made } else { Value::Null });
    }
    match (step, value) {
        (LocationStep::Key(key), Value::Object(map)) => match map.get_mut(key) {
            Some(inner) => Ok(allows(true) && visit(inner, rest, set)?),
            None => {
                let mut made = Value::Null;
                let is_reached = allows(false) && visit(&mut made, rest, set)?;
                map.extend((is_reached && !made.is_null()).then(|| (key.clone(), made)));
                Ok(is_reached)
            }
        },
        (LocationStep::Item { key, value: wanted }, Value::Array(items)) => {
            let (mut exists, mut is_reached) = (false, false);
            for item in
                items.iter_mut().filter(|item| wanted.as_ref().is_none_or(|wanted| item.get(key) == Some(wanted)))
            {
                exists = true;
                is_reached |= allows(true) && visit(item, rest, set)?;
            }
            if let Some(wanted) = wanted.as_ref().filter(|_| !exists && allows(false)) {
                let mut made = Value::Object(Map::from_iter([(key.clone(), wanted.clone())]));
                is_reached = visit(&mut made, rest, set)?;
                items.extend(is_reached.then_some(made));
            }
            Ok(is_reached)
        }
        _ => fail!("mismatch between path entry and received object"),
    }
}
