//! A pasted text, with the marks of its way to the clipboard taken off.

use std::sync::LazyLock;

use itertools::Itertools;
use regex_lite::{Captures, Regex};

/// A terminal is no narrower.
const NARROWEST: usize = 40;

/// A pattern that is known to be valid.
#[expect(clippy::expect_used, reason = "the patterns are constants, and tests use each")]
pub(super) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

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
    ESCAPE.replace_all(log, plain).into_owned()
}

/// `log` without margins, and with the lines joined that a terminal broke at its edge, even inside a word.
pub(super) fn unwrapped(log: &str) -> String {
    let widths = log.lines().map(|line| line.chars().count()).filter(|width| *width > 0).collect_vec();
    let edge = widths.iter().copied().max().filter(|edge| {
        let full = widths.iter().filter(|width| *width == edge).count();
        *edge >= NARROWEST && full >= 2 && 2 * full >= widths.len() && widths.last() != Some(edge)
    });
    let mut whole = String::with_capacity(log.len());
    for line in log.lines() {
        whole.push_str(line.trim_start_matches(['>', '│']));
        whole.extend((edge != Some(line.chars().count())).then_some('\n'));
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
