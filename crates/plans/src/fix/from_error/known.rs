//! A kind of error message, and its cure.

use regex_lite::Captures;
use serde_json::Value;

use super::text::squeezed;

/// A cause and its cure, in words and objects.
#[derive(Clone, Debug, PartialEq)]
pub struct ErrorRemedy {
    /// The stage of admission, or the part of the node, that the message is from.
    pub gate: &'static str,
    pub problem: String,
    pub steps: Vec<String>,
    pub objects: Vec<Value>,
}

pub(super) struct KnownError {
    pub gate: &'static str,
    /// A word that each such message has, in lower case. A text without it is not searched.
    pub word: &'static str,
    /// A space stands for any white space, since a message may be folded there.
    pub pattern: &'static str,
    pub explain: fn(&Parts<'_>) -> Explanation,
}

/// The problem, the steps, and an object to apply.
pub(super) type Explanation = (String, Vec<String>, Option<Value>);

pub(super) fn steps<const N: usize>(problem: impl Into<String>, steps: [String; N]) -> Explanation {
    (problem.into(), steps.into(), None)
}

/// The groups of a pattern that matched.
pub(super) struct Parts<'t> {
    pub captures: &'t Captures<'t>,
    /// What follows the match, up to the end of its message, on one line.
    pub rest: String,
}

impl Parts<'_> {
    /// Empty for a group that took no part.
    pub fn get(&self, group: usize) -> String {
        self.captures.get(group).map(|found| squeezed(found.as_str())).unwrap_or_default()
    }

    /// The first group that took part.
    pub fn any(&self) -> String {
        (1..self.captures.len()).map(|group| self.get(group)).find(|part| !part.is_empty()).unwrap_or_default()
    }
}
