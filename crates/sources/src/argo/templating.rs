//! The two ways in which an ApplicationSet puts parameters into text.

use clearance_model::json::{entries, items};
use serde_json::{Map, Value, json};

use super::go_template;
use crate::{
    failure::RenderFailure,
    json::{map_strings, scalar},
};

#[derive(Clone, Copy)]
pub(super) struct Templating {
    /// Parameters are nested. Otherwise they are one flat mapping of strings, with dots in its keys.
    pub is_go: bool,
    refuses_missing_keys: bool,
}

impl Templating {
    pub fn of(spec: &Value) -> Self {
        let refuses_missing_keys = items(&spec["goTemplateOptions"]).contains(&json!("missingkey=error"));
        Self { is_go: spec["goTemplate"] == true, refuses_missing_keys }
    }

    pub fn fill(self, written: &str, parameters: &Value) -> Result<String, RenderFailure> {
        if self.is_go && written.contains("{{") {
            return go_template::execute(written, parameters, self.refuses_missing_keys);
        }
        let mut parts = written.split("{{");
        let first = parts.next().unwrap_or_default().to_owned();
        Ok(parts.fold(first, |done, part| {
            // Argo CD leaves what it does not know.
            let known =
                part.split_once("}}").and_then(|(key, rest)| Some((parameters.get(key.trim())?.as_str()?, rest)));
            let (value, rest) = known.unwrap_or(("{{", part));
            done + value + rest
        }))
    }

    pub fn fill_all(self, template: &Value, parameters: &Value) -> Result<Value, RenderFailure> {
        map_strings(template, &mut |text| self.fill(text, parameters).map(Value::String))
    }

    /// `nested` in the form that its templates take.
    pub fn parameters(self, nested: Value) -> Value {
        if self.is_go { nested } else { flattened(&nested).into() }
    }
}

pub(super) fn flattened(nested: &Value) -> Map<String, Value> {
    fn add(value: &Value, path: String, flat: &mut Map<String, Value>) {
        if value.is_object() || value.is_array() {
            let numbered = items(value).iter().enumerate().map(|(at, item)| (at.to_string(), item));
            for (key, inner) in entries(value).map(|(key, inner)| (key.clone(), inner)).chain(numbered) {
                add(inner, if path.is_empty() { key } else { format!("{path}.{key}") }, flat);
            }
        } else {
            flat.insert(path, scalar(value).into());
        }
    }
    let mut flat = Map::new();
    add(nested, String::new(), &mut flat);
    flat
}
