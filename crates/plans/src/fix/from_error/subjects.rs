//! Which workload each part of a text is about.

use std::{ops::Range, sync::LazyLock};

use clearance_model::pattern::pattern;
use regex_lite::Regex;

/// The letters of the suffixes that controllers generate.
const GENERATED: &str = "bcdfghjklmnpqrstvwxz2456789";

/// A name that holds for its own line.
static IN_LINE: LazyLock<Regex> = LazyLock::new(|| {
    let kinds =
        "pod|deployment|replicaset|statefulset|daemonset|cronjob|job|replicationcontroller|deploymentconfig|rollout";
    pattern(&format!(
        r#"(?i)(?:^|[\s\['"])(?:({kinds})(?:\.apps|\.batch)?/([a-z0-9.-]+)|({kinds})s?(?:\.apps|\.batch)?\s+"([a-z0-9.-]+)"\s+is\s)"#
    ))
});
/// A name that follows the message.
static AFTER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"^[^\n]{0,80}?(?:\n[^\n]{0,80}?)?(?:\n +[^\n]{0,40}?)?\(pod:\s+"([a-z0-9.-]+)_"#));
static BLOCKED: LazyLock<Regex> = LazyLock::new(|| pattern(r"resource\s+(\w+)/[a-z0-9-]*/([a-z0-9.-]+)\s+was"));

/// A workload's name, less what its controllers added to it.
fn stem(kind: &str, name: &str) -> String {
    let is_generated =
        |part: &str| (5..=10).contains(&part.len()) && part.chars().all(|letter| GENERATED.contains(letter));
    let is_number = |part: &str| part.chars().all(|letter| letter.is_ascii_digit());
    let mut name = name.trim_end_matches('-');
    let kind = kind.to_lowercase();
    let is_made = ["pod", "replicaset", "job", ""].contains(&kind.as_str());
    for _ in (0..2).filter(|_| is_made) {
        let generated =
            name.rsplit_once('-').filter(|(_, last)| is_generated(last) || (last.len() >= 8 && is_number(last)));
        name = generated.map_or(name, |(stem, _)| stem);
    }
    name.into()
}

/// The names in a text, each with the part that it holds for.
pub(super) struct Subjects<'t> {
    text: &'t str,
    in_lines: Vec<(Range<usize>, String)>,
    /// Each object of `kubectl describe` or `kubectl get -o yaml` holds until the next.
    objects: Vec<(usize, String)>,
}

impl<'t> Subjects<'t> {
    pub fn new(text: &'t str) -> Self {
        let (mut in_lines, mut objects, mut at, mut heading) = (Vec::new(), Vec::new(), 0, None);
        for line in text.split_inclusive('\n') {
            let (indent, entry) =
                (line.len() - line.trim_start_matches([' ', '-']).len(), line.trim_matches([' ', '-', '\n', ',', '{']));
            let (key, value) = entry
                .split_once(':')
                .map_or(("", ""), |(key, value)| (key.trim_matches('"'), value.trim_matches([' ', '"'])));
            match (key, heading) {
                ("Name", _) if indent == 0 => objects.push((at, stem("", value))),
                // An event's own name follows that of its object, and has a dot and a number added.
                ("metadata" | "involvedObject" | "regarding", _) if indent <= 12 => heading = Some((indent, None)),
                (_, Some((outer, _))) if indent <= outer => heading = None,
                (_, Some((outer, inner))) if inner.is_none_or(|inner| inner == indent) => {
                    heading = Some((outer, Some(indent)));
                    objects.extend((key == "name").then(|| (at, stem("", value.split('.').next().unwrap_or(value)))));
                }
                _ => {}
            }
            at += line.len();
        }
        for found in IN_LINE.captures_iter(text) {
            let Some((kind, name)) = found.get(1).zip(found.get(2)).or(found.get(3).zip(found.get(4))) else {
                continue;
            };
            // A name in quotes starts its message, which may be folded before its cause.
            let lines = if found.get(4).is_some() { 3 } else { 1 };
            let near = &text[name.end()..text.floor_char_boundary(name.end() + 400)];
            let end = near.match_indices('\n').nth(lines - 1).map_or(near.len(), |(at, _)| at);
            in_lines.push((kind.start()..name.end() + end, stem(kind.as_str(), name.as_str())));
        }
        Self { text, in_lines, objects }
    }

    /// The first name inside `span`.
    pub(crate) fn first_in(&self, span: &Range<usize>) -> Option<String> {
        let first = self.in_lines.get(self.in_lines.partition_point(|(range, _)| range.start < span.start));
        first.filter(|(range, _)| span.contains(&range.start)).map(|(_, name)| name.clone())
    }

    /// The workload of the message whose known words are at `span`.
    pub fn at(&self, span: &Range<usize>) -> Option<String> {
        let object =
            self.objects[..self.objects.partition_point(|(at, _)| *at <= span.start)].last().map(|(_, name)| name);
        let before = &self.in_lines[..self.in_lines.partition_point(|(range, _)| range.start <= span.start)];
        let mut near = before
            .iter()
            .rev()
            .take(2)
            .take_while(|(range, _)| range.contains(&span.start))
            .map(|(_, name)| name.clone());
        let after = &self.text[span.end..self.text.floor_char_boundary(span.end + 200)];
        let blocked = BLOCKED.captures(&self.text[span.clone()]).map(|found| stem(&found[1], &found[2]));
        let named =
            blocked.or_else(|| near.next()).or_else(|| AFTER.captures(after).map(|found| stem("pod", &found[1])));
        // A pod's name starts with that of what made it.
        let mut makers = near.chain(object.cloned());
        match named {
            Some(named) => makers.find(|maker| named.starts_with(maker.as_str())).or(Some(named)),
            None => object.cloned(),
        }
    }
}
