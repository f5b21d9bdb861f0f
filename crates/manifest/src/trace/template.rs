//! A field in a chart's template, and the value that the template takes it from.

use clearance_engine::route::Step;

use super::{
    Field, PLACEHOLDER, Spot,
    manifest::{self, Found},
    text_at,
};

/// The field, or the deepest one on its way.
pub(super) fn find(template: &str, field: Field<'_>) -> Option<Found> {
    let skeleton = skeleton(template);
    // Branches that repeat a key make many templates no YAML, even without their actions.
    [by_indentation(&skeleton, field), manifest::find(&skeleton, field)]
        .into_iter()
        .flatten()
        .max_by_key(|found| found.depth)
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

/// Goes from key to key by the lines alone.
fn by_indentation(skeleton: &str, field: Field<'_>) -> Option<Found> {
    let lines: Vec<_> = skeleton.lines().collect();
    let mut at = own_kind_line(&lines, field)?;
    let (mut depth, mut outer, mut from) = (0, None, at);
    for (position, step) in field.steps.iter().enumerate() {
        let written = (from + 1..lines.len())
            .filter(|line| !lines[*line].trim().is_empty() && !lines[*line].trim().starts_with('#'));
        let block = written
            .take_while(|line| outer.is_none_or(|outer| indentation(lines[*line]) > outer) && lines[*line] != "---");
        let own = block.clone().map(|line| indentation(lines[line])).min();
        let mut entries = block.filter(|line| Some(indentation(lines[*line])) == own);
        match step {
            Step::Key(key) => {
                let Some(line) =
                    entries.find(|line| lines[*line][indentation(lines[*line])..].split(':').next() == Some(key))
                else {
                    break;
                };
                (at, from, outer, depth) = (line, line, own, position + 1);
            }
            Step::Index(_) => {
                let name = Field { steps: &field.steps[..=position], ..field }
                    .value()
                    .map(|item| format!("name: {}", text_at(item, &["name"])));
                from = entries
                    .find(|line| name.as_ref().is_some_and(|name| lines[*line].ends_with(name)))
                    .map_or(from, |line| line - 1);
            }
        }
    }
    Some(Found { spot: (at as u32 + 1, indentation(lines[at]) as u32 + 1), depth, is_equal: false })
}

/// The key of the value that gives what stands at `found`, continued by the rest of the field's `steps`.
pub(super) fn values_key(template: &str, found: &Found, steps: &[Step]) -> Option<String> {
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
        let mut opened =
            before.iter().chain(actions.take_while(|line| *line != prints)).filter(|line| line.contains("with "));
        opened
            .by_ref()
            .last()
            .filter(|_| prints.contains(" . ") || prints.contains(" .}"))
            .and_then(|line| read_in(line))
    };
    let rest = steps[found.depth.min(steps.len())..]
        .iter()
        .map(|step| if let Step::Key(key) = step { Some(format!(".{key}")) } else { None });
    // A list that a value gives, such as extra containers, says nothing of one field in it.
    Some(read_in(prints).or_else(in_scope)?.to_owned() + &rest.collect::<Option<String>>()?)
        .filter(|_| found.depth + 3 >= steps.len())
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
