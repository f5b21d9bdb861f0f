//! JSON with `{{ variables }}` in its strings.

use std::ops::Range;

use clearance_cel::value::{Fallible, Fault, Map, Val, fail, json};
use serde_json::Value;

use super::jmespath::{Query, Search};
use crate::field::{Compiled, PolicyField};

pub(super) enum Template {
    Constant(Value),
    Text(Vec<Part>),
    List(Vec<Template>),
    Map(Vec<(Template, Template)>),
}

pub(super) enum Part {
    Text(String),
    /// A shallow one, `{{- …}}`, is not searched for further variables.
    Variable {
        query: Fallible<Query>,
        is_shallow: bool,
    },
}

/// The first variable at or after `from` that holds no other.
fn next_variable(text: &str, mut from: usize) -> Option<Range<usize>> {
    loop {
        let start = from + text[from..].find("{{")?;
        let (mut is_in_braces, mut marks) = (false, text[start + 2..].match_indices(['{', '}']));
        while let Some((offset, mark)) = marks.next().filter(|_| !text[..start].ends_with('\\')) {
            match (mark, is_in_braces) {
                ("{", false) | ("}", true) => is_in_braces = !is_in_braces,
                ("}", false) if text[start + 2 + offset..].starts_with("}}") => return Some(start..start + offset + 4),
                _ => break,
            }
        }
        from = start + 1;
    }
}

/// `here` is the query that `{{ @ }}` stands for.
fn parts(text: &str, here: &str) -> Vec<Part> {
    let (mut parts, mut done) = (Vec::new(), 0);
    while let Some(variable) = next_variable(text, done) {
        parts.extend((variable.start > done).then(|| Part::Text(text[done..variable.start].into())));
        let inner = text[variable.start + 2..variable.end - 2].trim();
        let query = inner.strip_prefix('-').unwrap_or(inner).trim();
        parts.push(Part::Variable {
            query: Query::parse(if query == "@" { here } else { query }),
            is_shallow: inner.starts_with('-'),
        });
        done = variable.end;
    }
    parts.extend((done < text.len()).then(|| Part::Text(text[done..].into())));
    parts
}

impl Template {
    /// Compiles `field`, which is refused if a variable of it is not JMESPath.
    pub fn compile(field: &PolicyField<'_>) -> Compiled<Self> {
        let template = Self::of(field.value, "request.object");
        template.first_error().map_or(Ok(()), |fault| Err(field.invalid(fault)))?;
        Ok(template)
    }

    pub fn of(value: &Value, here: &str) -> Self {
        match value {
            _ if !json::any_text(value, &|text| text.contains("{{")) => Self::Constant(value.clone()),
            Value::String(text) => Self::Text(parts(text, here)),
            Value::Array(items) => Self::List(
                items.iter().enumerate().map(|(index, item)| Self::of(item, &format!("{here}[{index}]"))).collect(),
            ),
            Value::Object(map) => {
                let entry = |(key, item): (&String, _)| {
                    let bare = Value::from(super::pattern::Anchor::split(key).1);
                    (Self::of(&key.as_str().into(), here), Self::of(item, &format!("{here}.{bare}")))
                };
                Self::Map(map.iter().map(entry).collect())
            }
            scalar => Self::Constant(scalar.clone()),
        }
    }

    fn first_error(&self) -> Option<&Fault> {
        match self {
            Self::Constant(_) => None,
            Self::Text(parts) => parts.iter().find_map(|part| match part {
                Part::Variable { query: Err(fault @ Fault::Error(_)), .. } => Some(fault),
                _ => None,
            }),
            Self::List(items) => items.iter().find_map(Self::first_error),
            Self::Map(entries) => entries.iter().find_map(|(key, value)| key.first_error().or(value.first_error())),
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Constant(Value::Null))
    }

    pub fn fill<'a>(&'a self, search: &mut Search<'_, 'a>) -> Fallible<Val<'a>> {
        match self {
            Self::Constant(value) => Val::of(value),
            Self::Text(parts) => match &parts[..] {
                [Part::Variable { query: Ok(query), .. }] => search.run(query, None),
                _ => fill_text(parts, search),
            },
            Self::List(items) => Val::list(items.iter().map(|item| item.fill(search)).collect::<Fallible<_>>()?),
            Self::Map(entries) => {
                let mut filled = Vec::new();
                for (key, value) in entries {
                    Map::put(&mut filled, key.fill(search)?, value.fill(search)?, search.meter)?;
                }
                Val::map(filled)
            }
        }
    }

    /// The result as a message on one line. A variable that has no value stays as it is written.
    pub fn wording<'a>(&'a self, search: &mut Search<'_, 'a>) -> String {
        let text = self.text(search).unwrap_or_else(|_| {
            let Self::Text(parts) = self else { return String::new() };
            let written = |part: &Part| match part {
                Part::Text(text) => text.clone(),
                Part::Variable { query, .. } => {
                    format!("{{{{ {} }}}}", query.as_ref().map_or("", |query| &query.source))
                }
            };
            parts.iter().map(written).collect()
        });
        if text.contains('\n') || text.trim().len() < text.len() { text.trim().replace('\n', " ") } else { text }
    }

    /// The result, which must be a string or absent.
    pub fn text<'a>(&'a self, search: &mut Search<'_, 'a>) -> Fallible<String> {
        match self.fill(search)? {
            Val::Str(text) => Ok(String::from(&*text)),
            Val::Null => Ok(String::new()),
            other => fail!("a variable resolved to {}, where a string is needed", other.type_name()),
        }
    }
}

/// A variable that is the whole string keeps its type. Otherwise the result is searched again, for outer variables.
fn fill_text<'a>(parts_now: &[Part], search: &mut Search<'_, 'a>) -> Fallible<Val<'a>> {
    let (mut text, mut is_final) = (String::new(), true);
    for part in parts_now {
        match part {
            Part::Text(literal) => text.push_str(literal),
            Part::Variable { query, is_shallow } => {
                let value = search.run(query.as_ref().map_err(Fault::clone)?, None)?;
                if parts_now.len() == 1 {
                    return Ok(value);
                }
                let before = text.len();
                match value.as_str() {
                    Some(value) => text.push_str(value),
                    None => text.push_str(&value.to_go_json(search.meter)?),
                }
                search.meter.spend_text(text.len() - before)?;
                is_final = *is_shallow;
            }
        }
    }
    if is_final || !text.contains("{{") {
        return Ok(Val::text(if text.contains('\\') { text.replace("\\{{", "{{") } else { text }));
    }
    let meter = search.meter;
    meter.spend(text.len())?;
    meter.nested(|| fill_text(&parts(&text, "@"), search))
}
