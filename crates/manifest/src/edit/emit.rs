//! Values as YAML that `kubectl` reads back as the same values.

use clearance_model::wording::is_active;
use serde_json::Value;

use crate::tree::is_plain_string;

/// How a document indents.
#[derive(Clone, Copy)]
pub(super) struct Indentation {
    /// Of a mapping under a key.
    pub mapping: usize,
    /// Of a list's dashes under a key.
    pub list: usize,
}

impl Default for Indentation {
    fn default() -> Self {
        Self { mapping: 2, list: 2 }
    }
}

/// `value` as one YAML document in block style.
pub fn to_yaml(value: &Value) -> String {
    block(value, Indentation::default()).into_iter().map(|line| line + "\n").collect()
}

pub(super) fn is_block(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| !fields.is_empty())
        || value.as_array().is_some_and(|items| !items.is_empty())
}

/// The lines of `value`, from column 0.
pub(super) fn block(value: &Value, indentation: Indentation) -> Vec<String> {
    match value {
        Value::Object(fields) if is_block(value) => {
            fields.iter().flat_map(|(key, value)| entry(key, value, indentation)).collect()
        }
        Value::Array(items) if is_block(value) => items.iter().flat_map(|value| item(value, indentation)).collect(),
        Value::String(text) => vec![string(text, false)],
        other => vec![other.to_string()],
    }
}

/// The lines of `value` under a key at column 0.
pub(super) fn nested(value: &Value, indentation: Indentation) -> Vec<String> {
    let indent = if value.is_array() { indentation.list } else { indentation.mapping };
    block(value, indentation).into_iter().map(|line| " ".repeat(indent) + &line).collect()
}

pub(super) fn entry(key: &str, value: &Value, indentation: Indentation) -> Vec<String> {
    let key = string(key, false);
    if is_block(value) {
        return [vec![format!("{key}:")], nested(value, indentation)].concat();
    }
    if let Some(text) = value.as_str().filter(|text| reads_well_as_lines(text)) {
        let lines = text.lines().map(|line| " ".repeat(indentation.mapping) + line);
        return [format!("{key}: |")].into_iter().chain(lines).collect();
    }
    vec![format!("{key}: {}", block(value, indentation).concat())]
}

/// Whether `text` is several whole lines, such as a patch, that a block scalar holds as they are.
fn reads_well_as_lines(text: &str) -> bool {
    let is_plain =
        |line: &str| line.ends_with(|last: char| last != ' ') && line.chars().all(|c| c == ' ' || c.is_ascii_graphic());
    text.strip_suffix('\n')
        .is_some_and(|body| body.contains('\n') && !body.starts_with(' ') && body.split('\n').all(is_plain))
}

pub(super) fn item(value: &Value, indentation: Indentation) -> Vec<String> {
    let lines = block(value, indentation).into_iter().enumerate();
    lines.map(|(position, line)| format!("{} {line}", if position == 0 { '-' } else { ' ' })).collect()
}

/// `value` on one line, in flow style.
pub(super) fn flow(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let entries: Vec<_> =
                fields.iter().map(|(key, value)| format!("{}: {}", string(key, true), flow(value))).collect();
            format!("{{{}}}", entries.join(", "))
        }
        Value::Array(items) => format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", ")),
        Value::String(text) => string(text, true),
        other => other.to_string(),
    }
}

/// `text` without quotes where every YAML parser takes that for a string, and otherwise in double quotes.
pub(super) fn string(text: &str, in_flow: bool) -> String {
    let starts_well = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        || (text.starts_with("--") && !text.starts_with("---"));
    let is_tame = |c: char| c.is_ascii_alphanumeric() || "-_./=@".contains(c) || (!in_flow && ":,".contains(c));
    if starts_well && text.chars().all(is_tame) && !text.ends_with(':') && is_plain_string(text) {
        text.into()
    } else {
        quoted(text)
    }
}

/// `text` as a string of JSON and of YAML, which allows fewer characters unescaped.
pub(super) fn quoted(text: &str) -> String {
    let must_escape = |c: char| is_active(c) || matches!(c, '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    let escape = |c: char| if must_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    Value::from(text).to_string().chars().map(escape).collect()
}
