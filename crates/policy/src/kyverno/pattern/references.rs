//! `$(./../other)`, which stands for another string of the same pattern.

use clearance_cel::value::json;
use serde_json::Value;

use super::Anchor;
use crate::kyverno::jmespath::canonical;

/// `pattern` with each reference replaced. One that leads nowhere is the error.
pub(crate) fn with_references_resolved(pattern: &Value) -> Result<Value, String> {
    if json::any_text(pattern, &|text| text.contains("$(")) {
        resolved(pattern, pattern, "")
    } else {
        Ok(pattern.clone())
    }
}

fn resolved(root: &Value, value: &Value, path: &str) -> Result<Value, String> {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| resolved(root, item, &format!("{path}/{index}"))).collect()
        }
        Value::Object(map) => {
            let below = |key: &str| format!("{path}/{}", Anchor::split(key).1);
            map.iter().map(|(key, item)| Ok((key.clone(), resolved(root, item, &below(key))?))).collect()
        }
        Value::String(text) => in_text(root, text, path).map(Value::from),
        scalar => Ok(scalar.clone()),
    }
}

fn in_text(root: &Value, mut rest: &str, path: &str) -> Result<String, String> {
    let mut text = String::new();
    while let Some((before, (reference, after))) =
        rest.split_once("$(").and_then(|(before, after)| Some((before, after.split_once(')')?)))
    {
        if let Some(before) = before.strip_suffix('\\') {
            text.extend([before, "$(", reference, ")"]);
        } else {
            let target = reference.trim_start_matches(['<', '>', '=', '!']);
            let absolute = canonical(&if target.starts_with('/') { target.into() } else { format!("{path}/{target}") });
            let found = absolute.split('/').skip(1).try_fold(root, |value, step| match value {
                Value::Object(map) => map.iter().find(|(key, _)| Anchor::split(key).1 == step).map(|(_, value)| value),
                list => list.get(step.parse::<usize>().ok()?),
            });
            let found = match found {
                Some(Value::String(found)) => found.clone(),
                Some(Value::Number(found)) => found.to_string(),
                _ => return Err(format!("the reference $({reference}) leads to no value")),
            };
            text.extend([before, &reference[..reference.len() - target.len()], &found]);
        }
        rest = after;
    }
    Ok(text + rest)
}
