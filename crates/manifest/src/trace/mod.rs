//! From a field of a rendered object to the line in the repository that gives it.

mod manifest;
pub(crate) mod memo;
mod source_value;
mod template;
mod values;

use std::{
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use clearance_model::route::Step;
use memo::Memo;
use serde::Deserialize;

use crate::{
    Node, Tree, Value,
    deployed::{Origins, WrittenIn, shown},
    documents::for_each_document,
    lines::Lines,
};

/// Stands for a template's action in the middle of a scalar.
const PLACEHOLDER: char = '_';

/// A line and a column, from 1.
type Spot = (u32, u32);

/// The way from a span to its spot.
type Spotter<'s> = &'s dyn Fn(Range<usize>) -> Spot;

/// Where a field is written, and what else a reader needs to change it.
#[derive(Default)]
pub(crate) struct Traced {
    pub file: String,
    pub(crate) spot: Spot,
    pub notes: Vec<String>,
    /// The line of a template that is not in the repository.
    pub(crate) rendered_from: Option<String>,
    /// The spot stands for the whole chart or release, and the field is not written there.
    pub is_anchor: bool,
}

/// A field of a rendered object. It may be absent.
#[derive(Clone, Copy)]
pub(crate) struct Field<'f> {
    pub object: Node<'f>,
    pub steps: &'f [Step],
}

impl<'f> Field<'f> {
    fn value(self) -> Option<Node<'f>> {
        self.steps.iter().try_fold(self.object, |node, step| match step {
            Step::Key(key) => node.get(key),
            Step::Index(index) => node.items().nth(*index),
        })
    }

    /// The list, where it is an item of one.
    fn up_to_last_key(self) -> Option<Self> {
        let last = self.steps.iter().rposition(|step| matches!(step, Step::Key(_)))?;
        Some(Self { steps: &self.steps[..=last], ..self })
    }

    /// All by which it is looked for among values: its steps, the names of the list items on the way, and its content.
    fn described(self) -> String {
        let names = (1..=self.steps.len()).filter(|end| matches!(self.steps[end - 1], Step::Index(_)));
        let names: Vec<_> = names
            .map(|end| Self { steps: &self.steps[..end], ..self }.value().map(|item| text_at(item, &["name"])))
            .collect();
        let content =
            self.up_to_last_key().and_then(Self::value).and_then(|node| serde_json::Value::deserialize(node).ok());
        format!("{:?} {names:?} {content:?}", self.steps)
    }

    /// Whether it is there, and is what `written` is.
    fn equals(self, written: Node<'_>) -> bool {
        let data = |node| serde_json::Value::deserialize(node).ok();
        self.value().is_some_and(|value| data(value) == data(written))
    }
}

fn text_at<'t>(node: Node<'t>, keys: &[&str]) -> &'t str {
    node.at(keys).and_then(Node::as_str).unwrap_or_default()
}

/// Shows `visit` each document of `text`, and each that stands in a string there, as a patch or values do. Each spot
/// is one in `text`.
fn for_each_tree(text: &str, visit: &mut dyn FnMut(&Tree<'_>, Spotter<'_>)) {
    for_each_document(text, |document| {
        let lines = Lines::new(document.text);
        let spot = |span: Range<usize>| {
            let (line, whole) = lines.around(span.start);
            (document.line + line, lines.column(whole.start, span.start))
        };
        visit(&document.tree, &spot);
        for node in document.tree.nodes().filter(|node| document.text[node.span()].starts_with('|') && !node.is_alias())
        {
            let Value::String(inner) = node.value() else { continue };
            let (line, body) =
                (spot(node.span()).0, document.text[node.span()].lines().skip(1).find(|line| !line.trim().is_empty()));
            let margin = body.map_or(0, |line| line.len() - line.trim_start().len()) as u32;
            for_each_tree(inner, &mut |tree, within| {
                visit(tree, &|span| {
                    let (own, column) = within(span);
                    (line + own, margin + column)
                })
            });
        }
    });
}

/// The field's spot in a template, and the key of the value that gives it. The keys of its chart start with `prefix`.
fn in_template(text: &str, prefix: &str, values: &serde_json::Value, field: Field<'_>) -> (Spot, Option<String>) {
    let places = template::find(text, field);
    let with_key = places.iter().find_map(|found| {
        let key = format!("{prefix}{}", template::values_key(text, found)?);
        Some((found.spot, Some(source_value::confirmed(values, key, field, found.depth)?)))
    });
    with_key.unwrap_or_else(|| {
        let is_literal = places.first().is_some_and(|found| template::is_literal(text, found, field));
        let key = if is_literal { None } else { source_value::only_namesake(values, prefix, field) };
        (places.first().map_or_else(|| template::start(text), |found| found.spot), key)
    })
}

/// Traces the fields of one rendered document.
pub(crate) struct Tracer<'t> {
    origins: &'t Origins,
    written: &'t WrittenIn,
    memo: &'t Memo,
}

impl<'t> Tracer<'t> {
    pub fn new(origins: &'t Origins, line: u32, memo: &'t Memo) -> Self {
        Self { origins, written: origins.written_at(line), memo }
    }

    fn text(&self, file: &Path) -> Arc<str> {
        self.memo.text(file)
    }

    fn patch(&self, file: &Path, field: Field<'_>) -> Option<Spot> {
        let (text, kind) = (self.text(file), text_at(field.object, &["kind"]));
        // A merge patch repeats the kind, and a JSON patch has operations.
        let may_patch = || text.contains(kind) || ["op:", "op\""].iter().any(|key| text.contains(key));
        self.memo.may_patch.get((file.into(), kind.into()), may_patch).then(|| manifest::patch(&text, field))?
    }

    fn layers(&self) -> impl Iterator<Item = &'t PathBuf> + use<'t> {
        self.origins.provenance.layers.iter().rev()
    }

    pub fn trace(&self, field: Field<'_>) -> Option<Traced> {
        let at = |file: &Path, spot| Traced { file: shown(file), spot, ..Traced::default() };
        let patched = || self.layers().find_map(|file| Some(at(file, self.patch(file, field)?)));
        match self.written {
            WrittenIn::File(file) => match manifest::find(&self.text(file), field) {
                Some(found) if found.is_equal => Some(at(file, found.spot)),
                Some(found) => patched().or(Some(at(file, found.spot))),
                None => patched().or_else(|| self.by_value(field, None, None)).or_else(|| self.generator(file)),
            },
            WrittenIn::Template { file, name, text, keys, values } => {
                let (spot, key) = in_template(text, keys, values, field);
                let line = text.lines().nth(spot.0 as usize - 1).unwrap_or_default();
                let last = field.up_to_last_key().and_then(|own| own.steps.last());
                let is_own_line = matches!(last, Some(Step::Key(key)) if line.contains(&format!("{key}:")));
                let own = file.as_ref().map(|file| (at(file, spot), is_own_line));
                let mut traced = patched().or_else(|| self.by_value(field, key.as_deref(), own))?;
                // At a release, each field gets one note.
                let value = key.filter(|_| traced.is_anchor).map(|key| format!(", which takes the value `{key}`"));
                traced.notes.retain(|_| value.is_none());
                traced.rendered_from =
                    file.is_none().then(|| format!("line {} of {name}{}", spot.0, value.unwrap_or_default()));
                Some(traced)
            }
            WrittenIn::Unknown => patched().or_else(|| self.anchor()),
        }
    }

    /// At the value that gives the field. If the `template` is in the repository, and has a line for the field itself or no
    /// file has the value, then at that line.
    fn by_value(&self, field: Field<'_>, key: Option<&str>, template: Option<(Traced, bool)>) -> Option<Traced> {
        let release = self
            .origins
            .provenance
            .anchor
            .as_ref()
            .and_then(|anchor| anchor.object.as_ref())
            .map(|(_, name)| name.as_str());
        let search = |file: &'t PathBuf| {
            let question = (file.clone(), format!("{key:?} {release:?} {}", field.described()));
            Some((file, self.memo.values.get(question, || values::find(&self.text(file), field, key, release))?))
        };
        let set = self.layers().filter(|_| key.is_some() || template.is_none()).find_map(search);
        let handed_on = |file: &'t PathBuf| Some((file, values::handed_on(&self.text(file), field, key?, release?)?));
        let set = set.or_else(|| self.origins.provenance.outer_values.iter().rev().find_map(handed_on));
        let (template, printer) = match template {
            Some((template, false)) if set.is_some() => {
                (None, Some(format!(", which {}:{} prints", template.file, template.spot.0)))
            }
            other => (other.map(|(template, _)| template), None),
        };
        let note = match (&set, &key, &template) {
            (Some((file, (key, spot))), _, Some(_)) => {
                Some(format!("it comes from the value `{key}`, at {}:{}", shown(file), spot.0))
            }
            (Some((_, (key, _))), ..) => {
                Some(format!("it comes from the value `{key}`{}", printer.unwrap_or_default()))
            }
            (None, Some(key), _) => Some(format!("the chart takes it from the value `{key}`")),
            (None, None, _) => None,
        };
        let of_value = set.map(|(file, (_, spot))| Traced { file: shown(file), spot, ..Traced::default() });
        let place = template
            .or(of_value)
            .or_else(|| self.anchor().filter(|_| matches!(self.written, WrittenIn::Template { .. })));
        place.map(|place| Traced { notes: note.into_iter().collect(), ..place })
    }

    /// The field of a kustomization that makes objects out of nothing.
    fn generator(&self, file: &Path) -> Option<Traced> {
        let line =
            self.text(file).lines().position(|line| line.starts_with("helmCharts") || line.contains("Generator:"));
        Some(Traced { file: shown(file), spot: (line.unwrap_or(0) as u32 + 1, 1), ..Traced::default() })
    }

    /// The release or the application, or the first thing in the chart's or the kustomization's own file.
    pub fn anchor(&self) -> Option<Traced> {
        let anchor = self.origins.provenance.anchor.as_ref()?;
        let text =
            if anchor.file.extension().is_some_and(|end| end == "tgz") { "".into() } else { self.text(&anchor.file) };
        let named = anchor.object.as_ref().and_then(|object @ (kind, name)| {
            self.memo.names.get((anchor.file.clone(), object.clone()), || manifest::name_of(&text, kind, name))
        });
        let named = named.or_else(|| values::at_keys(&text, &anchor.keys));
        let opens =
            |line: &str| ["name:", "resources:", "bases:", "helmCharts:"].iter().any(|key| line.starts_with(key));
        let first = || text.lines().position(opens).unwrap_or(0) as u32 + 1;
        Some(Traced {
            file: shown(&anchor.file),
            spot: named.unwrap_or_else(|| (first(), 1)),
            is_anchor: true,
            ..Traced::default()
        })
    }
}
