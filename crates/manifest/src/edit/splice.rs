//! The least changes to a document's text that make it mean other values.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, ser::PrettyFormatter};

use super::{emit, layout::Layout};
use crate::{Node, Tree, Value};

/// `text`, spliced so that it should mean `wanted`. The caller checks that it does.
pub(super) fn rewrite(text: &str, tree: &Tree<'_>, wanted: &[Json]) -> Option<String> {
    let mut splicer = Splicer { layout: Layout::new(text, tree), splices: Vec::new(), changed: HashMap::default() };
    for (root, wanted) in tree.roots().zip(wanted) {
        splicer.node(root, wanted, Parent::Flow)?;
    }
    splicer.splices.sort_by_key(|(range, _)| (range.start, range.end));
    let (mut result, mut done) = (String::new(), 0);
    for (range, replacement) in splicer.splices {
        result.extend([text.get(done..range.start)?, &replacement]);
        done = range.end;
    }
    Some(result + &text[done..])
}

/// What holds a node.
#[derive(Clone, Copy)]
enum Parent {
    /// A block mapping whose keys stand at this column.
    Mapping(usize),
    List,
    Flow,
}

/// An entry of a mapping or an item of a list, as it is written.
struct Part {
    span: Range<usize>,
    stays: bool,
}

/// What a collection gains: a key and its value, or an item.
type Addition<'w> = (Option<&'w str>, &'w Json);

struct Splicer<'t, 'w> {
    layout: Layout<'t>,
    splices: Vec<(Range<usize>, String)>,
    /// What each node visited so far will mean, so that an alias can tell whether it may stay.
    changed: HashMap<u32, &'w Json>,
}

fn means(node: Node<'_>, wanted: &Json) -> bool {
    Json::deserialize(node).is_ok_and(|value| value == *wanted)
}

impl<'w> Splicer<'_, 'w> {
    /// Whether an alias, or an entry that a merge brings in, will mean `wanted`.
    fn alias_fits(&self, alias: Node<'_>, wanted: &Json) -> bool {
        self.changed.get(&alias.resolved().index()).map_or_else(|| means(alias, wanted), |target| *target == wanted)
    }

    fn node(&mut self, node: Node<'_>, wanted: &'w Json, parent: Parent) -> Option<()> {
        if node.is_alias() {
            return if self.alias_fits(node, wanted) { Some(()) } else { self.replace(node, wanted, parent) };
        }
        self.changed.insert(node.index(), wanted);
        let has_parts = node.entries().next().is_some() || node.items().next().is_some();
        match (node.value(), wanted) {
            (Value::Map, Json::Object(fields)) if has_parts && !fields.is_empty() => self.mapping(node, fields),
            (Value::List, Json::Array(items)) if has_parts && !items.is_empty() => self.list(node, items),
            _ if means(node, wanted) => Some(()),
            _ => self.replace(node, wanted, parent),
        }
    }

    fn replace(&mut self, node: Node<'_>, wanted: &Json, parent: Parent) -> Option<()> {
        let layout = &self.layout;
        let mut span = node.span().start..layout.end(node).max(node.span().start);
        if node.is_anchored() {
            // The anchor stays, for the aliases that still fit.
            span.start += layout.text[span.clone()].find(char::is_whitespace)? + 1;
        }
        let old = &layout.text[span.clone()];
        // Charts write `{}` where nested values are to go.
        let is_placeholder =
            old == "{}" && wanted.as_object().is_some_and(|fields| fields.values().any(emit::is_block));
        let new = match (parent, wanted) {
            (Parent::Mapping(column), _) if emit::is_block(wanted) && (!node.is_flow() || is_placeholder) => {
                let (kept, stop) = (layout.text[..span.start].trim_end_matches(' ').len(), layout.line_stop(span.end));
                let lines = layout.lines_at(column, emit::nested(wanted, layout.indentation));
                self.splices.extend([(kept..span.end, String::new()), (stop..stop, lines)]);
                return Some(());
            }
            (Parent::Mapping(column), Json::String(text)) if old.starts_with('|') && text.contains('\n') => {
                let chomping = if text.ends_with('\n') { "" } else { "-" };
                format!("|{chomping}{}", layout.lines_at(column + layout.indentation.mapping, text.lines()))
            }
            (_, Json::String(text)) if old.starts_with('"') => emit::quoted(text),
            (_, Json::String(text)) if old.starts_with('\'') && emit::quoted(text).len() == text.len() + 2 => {
                format!("'{}'", text.replace('\'', "''"))
            }
            (Parent::Mapping(_) | Parent::List, Json::String(text)) => emit::string(text, false),
            _ => self.inline(wanted, span.start),
        };
        let is_block_list = node.value() == Value::List && !node.is_flow() && !node.is_alias();
        // A list may stand at its key's own column, where nothing else may.
        let gap = if old.is_empty() || (is_block_list && layout.indentation.list == 0) { " " } else { "" };
        self.splices.push((span, format!("{gap}{new}")));
        Some(())
    }

    /// `value` for a flow collection, to be put on the line that holds `position`.
    fn inline(&self, value: &Json, position: usize) -> String {
        let layout = &self.layout;
        if !layout.is_json {
            return emit::flow(value);
        }
        if layout.is_one_line {
            return value.to_string();
        }
        let line = &layout.text[layout.line_start(position)..];
        let margin = &line[..line.len() - line.trim_start().len()];
        let unit = if margin.starts_with('\t') { "\t".into() } else { " ".repeat(layout.indentation.mapping) };
        let mut pretty =
            serde_json::Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(unit.as_bytes()));
        let written = value.serialize(&mut pretty).map(|()| pretty.into_inner()).unwrap_or_default();
        String::from_utf8_lossy(&written).replace('\n', &format!("{}{margin}", layout.line_end))
    }

    fn mapping(&mut self, map: Node<'_>, fields: &'w Map<String, Json>) -> Option<()> {
        let written: Vec<_> = map.written_entries().collect();
        let column = self.layout.column(written.first()?.0.span().start);
        let parent = if map.is_flow() { Parent::Flow } else { Parent::Mapping(column) };
        let (mut parts, mut settled) = (Vec::new(), foldhash::HashSet::default());
        for (key, value) in &written {
            let mut name = key.as_str()?;
            let recased = || fields.keys().find(|new| new.eq_ignore_ascii_case(name) && map.entry(new).is_none());
            if let Some(new) = (!fields.contains_key(name)).then(recased).flatten() {
                self.splices.push((key.span(), self.layout.text[key.span()].replace(name, new)));
                name = new;
            }
            if let Some(wanted) = fields.get(name).filter(|_| key.counts()) {
                self.node(*value, wanted, parent)?;
                settled.insert(name);
            }
            let span = key.span().start..self.layout.end(*value);
            parts.push(Part { span, stays: name == "<<" || fields.contains_key(name) });
        }
        // A key of its own, after the merge, overrides a merged value that does not fit.
        let is_merged = |name: &str, wanted| map.entry(name).is_some_and(|(_, value)| self.alias_fits(value, wanted));
        let missing =
            fields.iter().filter(|(name, wanted)| !settled.contains(name.as_str()) && !is_merged(name, wanted));
        let additions: Vec<_> = missing.map(|(name, wanted)| (Some(name.as_str()), wanted)).collect();
        self.collection(map, written.last()?.1, &parts, &additions)
    }

    fn list(&mut self, list: Node<'_>, items: &'w [Json]) -> Option<()> {
        let mut surplus = list.items().count().saturating_sub(items.len());
        let (mut parts, mut wanted) = (Vec::new(), items.iter().peekable());
        for item in list.items() {
            let counterpart = wanted.next_if(|wanted| surplus == 0 || means(item, wanted));
            match counterpart {
                Some(wanted) => self.node(item, wanted, if list.is_flow() { Parent::Flow } else { Parent::List })?,
                None => surplus = surplus.saturating_sub(1),
            }
            let start = self.layout.dash(item).filter(|_| !list.is_flow()).unwrap_or(item.span().start);
            parts.push(Part { span: start..self.layout.end(item), stays: counterpart.is_some() });
        }
        self.collection(list, list.items().last()?, &parts, &wanted.map(|item| (None, item)).collect::<Vec<_>>())
    }

    fn collection(&mut self, node: Node<'_>, last: Node<'_>, parts: &[Part], additions: &[Addition<'_>]) -> Option<()> {
        match (additions.is_empty() && parts.iter().all(|part| part.stays), node.is_flow()) {
            (true, _) => Some(()),
            (false, true) => self.flow(parts, additions),
            (false, false) => self.block(last, parts, additions),
        }
    }

    fn block(&mut self, last: Node<'_>, parts: &[Part], additions: &[Addition<'_>]) -> Option<()> {
        let layout = &self.layout;
        let column = layout.column(parts.first()?.span.start);
        for part in parts.iter().filter(|part| !part.stays) {
            let stop = layout.line_stop(part.span.end);
            let comments =
                layout.comments_in(part.span.start..stop).iter().map(|comment| &layout.text[comment.clone()]);
            // From the end of the line before, or from just after the dash on this one.
            let before = layout.text[..part.span.start].trim_end_matches(' ');
            let start = before.strip_suffix(layout.line_end).unwrap_or(before).len();
            self.splices.push((start..stop, layout.lines_at(column, comments)));
        }
        let lines = additions.iter().flat_map(|(key, value)| match key {
            Some(key) => emit::entry(key, value, layout.indentation),
            None => emit::item(value, layout.indentation),
        });
        let stop = layout.block_stop(last, column);
        self.splices.push((stop..stop, layout.lines_at(column, lines)));
        Some(())
    }

    fn flow(&mut self, parts: &[Part], additions: &[Addition<'_>]) -> Option<()> {
        let (layout, first, end) = (&self.layout, parts.first()?.span.start, parts.last()?.span.end);
        let space = if layout.is_compact { "" } else { " " };
        let separator = match layout.starts_line(first) {
            true => format!(",{}{}", layout.line_end, &layout.text[layout.line_start(first)..first]),
            false => format!(",{space}"),
        };
        let new = additions.iter().map(|(key, value)| {
            let key = key.map(|key| if layout.is_json { emit::quoted(key) } else { emit::string(key, true) });
            key.map(|key| format!("{key}:{space}")).unwrap_or_default() + &self.inline(value, first)
        });
        let new: Vec<_> = new.collect();
        let Some(last_kept) = parts.iter().rposition(|part| part.stays) else {
            self.splices.push((first..end, new.join(&separator)));
            return Some(());
        };
        let removed = parts[..=last_kept].windows(2).filter(|pair| !pair[0].stays);
        self.splices.extend(removed.map(|pair| (pair[0].span.start..pair[1].span.start, String::new())));
        self.splices
            .push((parts[last_kept].span.end..end, new.iter().map(|text| format!("{separator}{text}")).collect()));
        Some(())
    }
}
