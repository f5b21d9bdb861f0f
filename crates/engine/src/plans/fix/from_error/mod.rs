//! What pasted error messages ask for.

mod permissions;
mod pods;

use std::sync::LazyLock;

pub use permissions::{Missing, missing_permissions};
pub use pods::{RefusedPod, refused_pods};
use regex_lite::{Captures, Regex};

/// A pattern that is known to be valid.
#[expect(clippy::expect_used, reason = "the patterns are constants, and tests use each")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// `log` without the escapes of JSON and Go strings, however often it was quoted.
pub fn unescape(log: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\\+(["nt]|u0022)"#));
    let plain = |escape: &Captures<'_>| match &escape[1] {
        "n" => "\n",
        "t" => " ",
        _ => "\"",
    };
    ESCAPE.replace_all(log, plain).into_owned()
}

/// The strings in double quotes in `text`.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('"').skip(1).step_by(2)
}
