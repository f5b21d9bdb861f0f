//! The values of Secrets, in every form in which a template, a renderer or a message may repeat them.

use std::{borrow::Cow, collections::BTreeSet, ops::Range};

use aho_corasick::AhoCorasick;
use clearance_rules as rules;
use data_encoding::{BASE64, BASE64_NOPAD, HEXLOWER};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

pub const MARK: &str = "***";
/// Shorter values are no secret, and would hide much of a message.
const SHORTEST: usize = 4;
/// A value of fewer bytes is hidden only as a whole word.
const DISTINCT: usize = 8;
/// A word or a number up to this length may well be a name, a port or an ID too.
const PLAIN_WORD: usize = 12;
/// What Go's `urlquery` escapes.
const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Hides the values of Secrets.
#[derive(Clone, Debug, Default)]
pub struct Mask(Option<AhoCorasick>);

fn is_plain_word(value: &str) -> bool {
    value.len() <= PLAIN_WORD
        && (value.bytes().all(|c| c.is_ascii_alphabetic()) || value.bytes().all(|c| c.is_ascii_digit()))
}

/// Whether `span` of `text` is not the middle of a longer word.
fn stands_alone(text: &[u8], span: &Range<usize>) -> bool {
    let is_edge = |inside: usize, outside: Option<&u8>| {
        !text[inside].is_ascii_alphanumeric() || outside.is_none_or(|byte| !byte.is_ascii_alphanumeric())
    };
    is_edge(span.start, span.start.checked_sub(1).map(|before| &text[before]))
        && is_edge(span.end - 1, text.get(span.end))
}

fn searcher<'p>(patterns: impl IntoIterator<Item = &'p String>) -> AhoCorasick {
    #[expect(clippy::expect_used, reason = "it fails only past two billion states, and a failure must not unmask")]
    AhoCorasick::builder().ascii_case_insensitive(true).build(patterns).expect("the values fit in memory")
}

/// Takes out of `values` those that stand as words in `texts`.
fn drop_public<T: AsRef<str>>(
    values: &mut BTreeSet<String>,
    is_candidate: fn(&str) -> bool,
    texts: impl Iterator<Item = T>,
) {
    let candidates = values.iter().filter(|value| is_candidate(value)).cloned().collect_vec();
    let searcher = searcher(&candidates);
    for text in texts.take_while(|_| !candidates.is_empty()) {
        let text = text.as_ref();
        for found in searcher.find_overlapping_iter(text).filter(|found| stands_alone(text.as_bytes(), &found.range()))
        {
            values.remove(&candidates[found.pattern()]);
        }
    }
}

fn forms(value: &str) -> Vec<String> {
    let quoted = |text: &str| Value::from(text).to_string()[1..].strip_suffix('"').unwrap_or_default().to_owned();
    let query = utf8_percent_encode(value, QUERY).to_string();
    let mut forms =
        vec![value.into(), value.replace('\n', ""), value.replace('\'', "''"), value.escape_default().to_string()];
    forms.extend([quoted(value), quoted(&quoted(value)), query.replace("%20", "+"), query]);
    forms.extend([BASE64.encode(value.as_bytes()), HEXLOWER.encode(value.as_bytes())]);
    // In a longer text that is encoded, it starts at any of three places in a group of bytes.
    let groups = (0..3).filter_map(|skip| value.as_bytes().get(skip..)).map(|rest| &rest[..rest.len() / 3 * 3]);
    let lines = value.lines().map(|line| line.trim().to_owned());
    // These are left of it when it is escaped in some other way, or cut short.
    let runs = value.split(|c: char| !c.is_ascii_alphanumeric()).filter(|run| !is_plain_word(run));
    let runs = runs.flat_map(|run| [run, &run[..run.len().min(PLAIN_WORD + 1)]]).map(String::from);
    let parts = groups.map(|bytes| BASE64_NOPAD.encode(bytes)).chain(lines).chain(runs);
    forms.extend(parts.filter(|part| part.len() >= DISTINCT));
    forms
}

impl Mask {
    /// Hiding a value where it is public would only point it out, as for the password `admin`. So one that is among
    /// the `names` of the input stays, and so does a plain word that its `public_texts` or our own messages have.
    pub fn new<'t>(
        secrets: BTreeSet<String>,
        names: impl Iterator<Item = &'t str>,
        public_texts: impl Iterator<Item = Cow<'t, str>>,
    ) -> Self {
        let mut values: BTreeSet<_> = secrets.iter().map(|value| value.trim().to_owned()).collect();
        values.retain(|value| value.len() >= SHORTEST);
        if values.is_empty() {
            return Self(None);
        }
        drop_public(&mut values, |_| true, names);
        let own = rules::all().flat_map(|rule| [rule.name, rule.summary, rule.explanation, rule.bad, rule.good]);
        let own = own.chain(["error warning note true false null RuntimeDefault"]);
        drop_public(&mut values, |value| is_plain_word(value) || value == "RuntimeDefault", own);
        drop_public(&mut values, is_plain_word, public_texts);
        let written = secrets.iter().filter(|value| values.contains(value.trim()));
        let all: BTreeSet<_> = values.iter().chain(written).flat_map(|value| forms(value)).collect();
        // A line of output keeps its end.
        let all: BTreeSet<_> =
            all.iter().map(|form| form.trim().to_owned()).filter(|form| form.len() >= SHORTEST).collect();
        Self((!all.is_empty()).then(|| searcher(&all)))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn hide<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let found = self.0.iter().flat_map(|searcher| searcher.find_overlapping_iter(text)).map(|found| found.range());
        let spans = found.filter(|span| span.len() >= DISTINCT || stands_alone(text.as_bytes(), span));
        let (mut hidden, mut done) = (String::new(), 0);
        for span in spans.sorted_by_key(|span| span.start) {
            if span.start >= done {
                hidden.extend([&text[done..span.start], MARK]);
            }
            done = done.max(span.end);
        }
        if done == 0 { text.into() } else { (hidden + &text[done..]).into() }
    }

    pub fn hides(&self, text: &str) -> bool {
        matches!(self.hide(text), Cow::Owned(_))
    }

    /// For what is to be printed as YAML, in which a bare mark would be an alias.
    pub fn hide_in(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.hide(text).into(),
            Value::Number(number) if self.hides(&number.to_string()) => MARK.into(),
            Value::Array(items) => items.iter().map(|item| self.hide_in(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(key, value)| (self.hide(key), self.hide_in(value))).collect(),
            other => other.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(secrets: &[&str]) -> Mask {
        let secrets = secrets.iter().map(|value| value.to_string()).collect();
        Mask::new(secrets, ["clusters/eu-west/apps.yaml"].into_iter(), ["name: ledger".into()].into_iter())
    }

    #[test]
    fn a_value_is_hidden_in_each_encoding() {
        let mask = mask(&["open sesame/42\n"]);
        for form in
            ["open sesame/42", "OPEN SESAME/42", "open+sesame%2F42%0A", "b3BlbiBzZXNhbWUvNDIK", r"open sesame/42\n"]
        {
            assert_eq!(mask.hide(&format!("is `{form}`")), "is `***`");
        }
        assert!(mask.hides(&BASE64.encode(b"user:open sesame/42@host")));
    }

    #[test]
    fn what_is_public_stays() {
        let mask = mask(&["admin", "eu-west", "ledger", "tiger"]);
        assert_eq!(mask.hide("cluster-admin eu-west ledger tiger tigers"), "cluster-admin eu-west ledger *** tigers");
    }
}
