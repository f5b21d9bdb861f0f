//! From a field of a rendered object to the line of its template.

use clearance_engine::route::Step;

use crate::{
    Input, Location, Node, Source, documents::for_each_document, input::display_name, lines::Lines, span::span_of,
};

/// The file that one rendered document came from.
pub(crate) struct Template {
    name: Box<str>,
    /// Its lines, without Go's `{{ actions }}`.
    skeleton: String,
}

impl Template {
    /// The template of the document at `line`, if `source` was rendered.
    pub fn of(source: &Source, line: u32) -> Option<Self> {
        let (_, path) = source.templates[..source.templates.partition_point(|(first, _)| *first <= line)].last()?;
        Some(Self { name: display_name(path).into(), skeleton: skeleton(&Input::Path(path.clone()).text().ok()?) })
    }

    /// Moves `location`, which is at `steps` in `rendered`, to that field or to the deepest one on its way.
    pub fn relocate(&self, location: Location, rendered: Node<'_>, steps: &[Step]) -> Location {
        let by_key = || {
            let key = steps.iter().rev().find_map(|step| if let Step::Key(key) = step { Some(key) } else { None })?;
            let has_key = |line: &str| line.trim_start_matches([' ', '-']).split(':').next() == Some(key.as_str());
            Some((self.skeleton.lines().position(has_key)? as u32 + 1, 1))
        };
        let (line, column) = self.follow(rendered, steps).or_else(by_key).unwrap_or((1, 1));
        Location { template: Some(self.name.clone()), line, column, ..location }
    }

    /// `None` where the skeleton holds no such object as YAML.
    fn follow(&self, rendered: Node<'_>, steps: &[Step]) -> Option<(u32, u32)> {
        let mut best = None;
        for_each_document(&self.skeleton, |document| {
            let kind = text_at(rendered, &["kind"]);
            for written in document.tree.roots().filter(|written| text_at(*written, &["kind"]) == kind) {
                // Both renderers add prefixes and suffixes to names.
                let [whole, part] = [rendered, written].map(|object| text_at(object, &["metadata", "name"]));
                let part = part.trim_matches(PLACEHOLDER);
                let likeness = whole.contains(part).then_some(part.len());
                if best.is_none_or(|(known, _)| likeness > known) {
                    let start = span_of(written, &written_steps(rendered, written, steps)).start;
                    let lines = Lines::new(document.text);
                    let (line, span) = lines.around(start);
                    best = Some((likeness, (document.line + line, lines.column(span.start, start))));
                }
            }
        });
        best.map(|(_, place)| place)
    }
}

fn text_at<'t>(node: Node<'t>, keys: &[&str]) -> &'t str {
    node.at(keys).and_then(Node::as_str).unwrap_or_default()
}

/// `steps` as they lead through `written`, where patches and loops have put list items at other positions.
fn written_steps(mut rendered: Node<'_>, mut written: Node<'_>, steps: &[Step]) -> Vec<Step> {
    let mut taken = Vec::new();
    for step in steps {
        let (step, pair) = match step {
            Step::Key(key) => (step.clone(), rendered.get(key).zip(written.get(key))),
            Step::Index(index) => {
                let Some(item) = rendered.items().nth(*index) else { break };
                let name = Some(text_at(item, &["name"])).filter(|name| !name.is_empty());
                let namesake = written.items().position(|other| Some(text_at(other, &["name"])) == name);
                let position = namesake.unwrap_or((*index).min(written.items().count().saturating_sub(1)));
                (position.into(), Some(item).zip(written.items().nth(position)))
            }
        };
        taken.push(step);
        let Some(pair) = pair else { break };
        (rendered, written) = pair;
    }
    taken
}

/// Stands for an action in the middle of a scalar.
const PLACEHOLDER: char = '_';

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
