//! A field in a chart's template, and the value that the template takes it from.

use std::{cmp::Reverse, ops::Range};

use clearance_model::route::Step;
use itertools::Itertools;

use super::{Field, PLACEHOLDER, Spot, manifest, manifest::NearestField, text_at};

/// Where the field may be, or the deepest one on its way, the likeliest first. Branches and computed names leave a choice.
pub(super) fn find(template: &str, field: Field<'_>) -> Vec<NearestField> {
    let skeleton = skeleton(template);
    let (lines, mut found) = (skeleton.lines().collect_vec(), Vec::new());
    // Branches that repeat a key make many templates no YAML, even without their actions.
    if let Some(at) = own_kind_line(&lines, field) {
        let end = (at..lines.len()).find(|line| lines[*line] == "---").unwrap_or(lines.len());
        descend(&lines, at..end, at, field, 0, &mut found);
    }
    if found.iter().all(|one| lines[one.spot.0 as usize - 1].contains(['{', '['])) {
        found.extend(manifest::find(&skeleton, field));
    }
    found.sort_by_key(|one| Reverse(one.depth));
    found
}

/// The first line that is no comment, for a template that only includes another.
pub(super) fn start(template: &str) -> Spot {
    let is_action = |line: &str| line.contains("include") || line.contains("template ") || line.starts_with("kind:");
    (template.lines().position(is_action).unwrap_or(0) as u32 + 1, 1)
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '-']).len()
}

/// The line of the `kind` of the object that is most like the field's: by its kind, then by its name.
fn own_kind_line(lines: &[&str], field: Field<'_>) -> Option<usize> {
    let (kind, name) = (text_at(field.object, &["kind"]), text_at(field.object, &["metadata", "name"]));
    let likeness = |at: &usize| {
        let written = lines[*at..].iter().find_map(|line| line.strip_prefix("  name:")).unwrap_or_default();
        let part = written.trim_matches([' ', '"', PLACEHOLDER]);
        (lines[*at]["kind:".len()..].trim() == kind, name.contains(part).then_some(part.len()))
    };
    (0..lines.len()).rev().filter(|at| lines[*at].starts_with("kind:")).max_by_key(likeness)
}

/// Goes from key to key by indentation alone. `block` is what stands under the line `at`, to which `depth` steps lead.
fn descend(
    lines: &[&str],
    block: Range<usize>,
    at: usize,
    field: Field<'_>,
    depth: usize,
    found: &mut Vec<NearestField>,
) {
    let text = |line: usize| &lines[line][indentation(lines[line])..];
    let written = block.clone().filter(|line| !text(*line).is_empty() && !text(*line).starts_with('#'));
    let own = written.clone().map(|line| indentation(lines[line])).min();
    let entries = written.filter(|line| Some(indentation(lines[*line])) == own).collect_vec();
    let parts =
        |starts: Vec<usize>| starts.into_iter().chain([block.end]).tuple_windows().map(|(start, end)| start..end);
    let inner = match field.steps.get(depth) {
        Some(Step::Key(key)) => {
            let of_key = parts(entries).filter(|part| text(part.start).split(':').next() == Some(key));
            of_key.map(|part| (part.start, part.start + 1..part.end)).collect()
        }
        Some(Step::Index(index)) => {
            let name =
                Field { steps: &field.steps[..=depth], ..field }.value().map_or("", |item| text_at(item, &["name"]));
            let starts = entries.iter().copied().filter(|line| lines[*line].trim_start().starts_with('-')).collect();
            let fitting = parts(starts).enumerate().filter_map(|(position, item)| {
                let mut keys = item.clone().filter(|line| Some(indentation(lines[*line])) == own);
                let written = keys.find_map(|line| text(line).strip_prefix("name:")).unwrap_or_default();
                Some((fit(written, name)?, position.abs_diff(*index), item))
            });
            let best = fitting.max_set_by_key(|(fit, ..)| *fit).into_iter().sorted_by_key(|(_, distance, _)| *distance);
            best.map(|(.., item)| (item.start, item)).collect()
        }
        None => Vec::new(),
    };
    if inner.is_empty() {
        found.push(NearestField { spot: (at as u32 + 1, indentation(lines[at]) as u32 + 1), depth, is_equal: false });
    }
    inner.into_iter().for_each(|(at, block)| descend(lines, block, at, field, depth + 1, found));
}

/// How many letters of `name` are `written`, where actions give the rest. `None` if that is another name.
fn fit(written: &str, name: &str) -> Option<usize> {
    let written = written.trim_matches([' ', '"', '\'']);
    let fits = match written.is_empty() || written.contains(PLACEHOLDER) {
        true => written.split(PLACEHOLDER).all(|part| name.contains(part)),
        false => written == name,
    };
    fits.then(|| written.chars().filter(char::is_ascii_alphanumeric).count())
}

/// Whether the field itself stands at `found`, with no action in its line.
pub(super) fn is_literal(template: &str, found: &NearestField, field: Field<'_>) -> bool {
    let line = template.lines().nth(found.spot.0 as usize - 1).unwrap_or_default();
    found.depth == field.steps.len() && !line.contains("{{") && !line.trim_end().ends_with(':')
}

/// The key of the value that the template seems to print at `found`.
pub(super) fn values_key<'t>(template: &'t str, found: &NearestField) -> Option<&'t str> {
    let lines: Vec<_> = template.lines().collect();
    let (before, from) = lines.split_at_checked(found.spot.0 as usize - 1)?;
    let is_control = |line: &&str| {
        ["if ", "else", "end", "with ", "range ", "/*"]
            .iter()
            .any(|word| line.trim_start_matches([' ', '{', '-']).starts_with(word))
    };
    let actions = from.iter().skip(1).take_while(|line| line.trim_start().starts_with("{{"));
    let own = from.first().filter(|line| line.contains("{{"));
    let prints = own.or_else(|| actions.clone().find(|line| !is_control(line)))?;
    let in_scope = || {
        let opened =
            before.iter().chain(actions.take_while(|line| *line != prints)).filter(|line| line.contains("with "));
        opened.last().filter(|_| prints.contains(" . ") || prints.contains(" .}")).and_then(|line| read_in(line))
    };
    read_in(prints).or_else(in_scope)
}

fn read_in(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once(".Values.")?;
    rest.split(|letter: char| !letter.is_alphanumeric() && !"._".contains(letter)).next()
}

/// `template` with the same lines, and YAML in most charts: actions that stand apart at the end of a line are gone.
fn skeleton(template: &str) -> String {
    let mut parts = template.split("{{");
    let mut masked = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (action, rest) = part.split_once("}}").unwrap_or((part, ""));
        masked.extend(format!("{{{{{action}}}}}").chars().map(|one| if one == '\n' { one } else { PLACEHOLDER }));
        masked.push_str(rest);
    }
    let lines = masked.lines().map(|line| {
        let kept = line.trim_end_matches([PLACEHOLDER, ' ']);
        if kept.is_empty() || line[kept.len()..].starts_with(' ') { kept } else { line }
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}
