//! A pattern with its keys parsed, in the order in which Kyverno tries them.

use clearance_cel::value::json;
use clearance_model::Text;
use serde_json::Value;

use crate::kyverno::leaf::Leaf;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Anchor {
    None,
    /// `(key)`: the rest applies only if this matches.
    Condition,
    /// `<(key)`: the whole rule applies only if this matches.
    Global,
    /// `=(key)`: it must match if it is there.
    Equality,
    /// `^(key)`: some item must match.
    Existence,
    /// `X(key)`: it must not be there.
    Negation,
    /// `+(key)`: add it unless it is there.
    Add,
}

impl Anchor {
    /// The anchor of `key`, and the key without it.
    pub fn split(key: &str) -> (Self, &str) {
        let parts =
            key.trim().strip_suffix(')').and_then(|key| key.split_once('(')).filter(|(_, bare)| !bare.is_empty());
        match parts {
            Some(("", bare)) => (Self::Condition, bare),
            Some(("<", bare)) => (Self::Global, bare),
            Some(("=", bare)) => (Self::Equality, bare),
            Some(("^", bare)) => (Self::Existence, bare),
            Some(("X", bare)) => (Self::Negation, bare),
            Some(("+", bare)) => (Self::Add, bare),
            _ => (Self::None, key),
        }
    }

    /// Whether it is tried before its map's other keys.
    pub(super) fn comes_first(self) -> bool {
        matches!(self, Self::Condition | Self::Equality | Self::Existence | Self::Negation)
    }
}

pub(crate) enum Pattern {
    Leaf(Box<Leaf>),
    List(Vec<Pattern>),
    Map(Vec<Entry>),
}

pub(crate) struct Entry {
    pub anchor: Anchor,
    pub key: Text,
    /// The key with its anchor.
    pub written: Text,
    /// Whether the key is a wildcard, as it may be among labels and annotations.
    pub(crate) is_wildcard: bool,
    pub pattern: Pattern,
}

impl Pattern {
    pub fn of(value: &Value) -> Self {
        Self::below(value, ["", ""])
    }

    pub(super) fn is_any(&self) -> bool {
        matches!(self, Self::Leaf(leaf) if leaf.is_any())
    }

    fn below(value: &Value, parents: [&str; 2]) -> Self {
        let map = match value {
            Value::Object(map) => map,
            Value::Array(items) => return Self::List(items.iter().map(Self::of).collect()),
            leaf => return Self::Leaf(Leaf::new(leaf.clone()).into()),
        };
        let is_tags = matches!(parents, ["metadata", "labels" | "annotations"]);
        let mut keys: Vec<_> = map.iter().filter(|(_, value)| !is_tags || value.is_string()).collect();
        keys.sort_by_key(|(key, _)| *key);
        let (first, rest): (Vec<_>, Vec<_>) = keys.into_iter().partition(|(key, _)| Anchor::split(key).0.comes_first());
        let is_anchor = |key: &str| !matches!(Anchor::split(key).0, Anchor::None | Anchor::Add);
        let (nested, plain): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|(key, value)| is_anchor(key) || json::any_key(value, &is_anchor));
        let entry = |(written, value): (&String, &Value)| {
            let (anchor, key) = Some(Anchor::split(written))
                .filter(|(anchor, _)| *anchor != Anchor::Add)
                .unwrap_or((Anchor::None, written));
            let is_wildcard = is_tags && clearance_cel::notation::wildcard::is_pattern(key);
            Entry {
                anchor,
                key: key.into(),
                written: written.into(),
                is_wildcard,
                pattern: Self::below(value, [parents[1], key]),
            }
        };
        Self::Map(first.into_iter().chain(nested.into_iter().rev()).chain(plain).map(entry).collect())
    }
}
