//! A pasted text, with the marks of its way to the clipboard taken off.

use std::sync::LazyLock;

use clearance_model::pattern::pattern;
use itertools::Itertools;
use regex_lite::{Captures, Regex};

/// A terminal is no narrower.
const NARROWEST: usize = 40;

/// `log` without the escapes of JSON, YAML and Go strings, however often it was quoted.
pub fn unescape(log: &str) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"\\+(["nt ]|u0022|u0027|u003c|u003e|u0026)|\\\r?\n *|\x1b\[[0-9;]*m"#));
    let plain = |escape: &Captures<'_>| match escape.get(1).map(|letter| letter.as_str()) {
        None => "",
        Some("n") => "\n",
        Some("t" | " ") => " ",
        Some("u0027") => "'",
        Some("u003c") => "<",
        Some("u003e") => ">",
        Some("u0026") => "&",
        Some(_) => "\"",
    };
    // Web pages and chat programs put these in.
    let typed = ESCAPE.replace_all(log, plain).replace(['\u{a0}', '\u{2007}', '\u{202f}'], " ");
    typed.replace(['“', '”'], "\"").replace('\u{200b}', "")
}

/// `log` without margins, and with the lines joined that a terminal broke at its edge, even inside a word.
pub(super) fn unwrapped(log: &str) -> String {
    let widths = log.lines().map(|line| line.chars().count()).filter(|width| *width > 0).collect_vec();
    let commonest = widths
        .iter()
        .copied()
        .filter(|width| *width >= NARROWEST)
        .counts()
        .into_iter()
        .max_by_key(|(width, full)| (*full, *width));
    let edge = commonest.filter(|(_, full)| *full >= 2 && 2 * full >= widths.len()).map(|(edge, _)| edge);
    let (mut whole, mut first) = (String::with_capacity(log.len()), None);
    for (line, next) in log.lines().chain([""]).tuple_windows() {
        whole.push_str(line.trim_start_matches(['>', '│']));
        // Several messages of one shape may have one length.
        let start = *first.get_or_insert(line);
        let agreeing = start.chars().zip(next.chars()).filter(|(one, other)| one == other).count();
        if edge != Some(line.chars().count()) || 2 * agreeing > start.chars().count() {
            whole.push('\n');
            first = None;
        }
    }
    // YAML doubles the quotes inside a quoted message.
    whole.replace("''", "'")
}

/// `text` on one line.
pub(super) fn squeezed(text: &str) -> String {
    text.split_whitespace().join(" ")
}

/// The strings in double quotes in `text`.
pub(super) fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('"').skip(1).step_by(2)
}
