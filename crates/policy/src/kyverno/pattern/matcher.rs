//! Compares an object with a pattern.

use clearance_cel::{
    notation::wildcard,
    value::{Fallible, Fault, Meter, Val, json},
};
use clearance_model::route::{Route, Step};
use serde_json::Value;

use super::tree::{Anchor, Entry, Pattern};

/// How a pattern was missed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Miss {
    Differs,
    Forbidden,
    /// A condition did not hold, so the pattern does not apply. A direct one also silences its siblings.
    Skips {
        is_direct: bool,
    },
    /// It differs, and the key of some condition was nowhere. Kyverno calls that an error.
    Undecided,
    Fault(Box<Fault>),
}

impl From<Fault> for Miss {
    #[cold]
    fn from(fault: Fault) -> Self {
        Self::Fault(fault.into())
    }
}

/// A miss, and where it is.
pub(crate) struct Mismatch {
    pub miss: Miss,
    pub in_object: Route,
    pub in_pattern: Route,
}

type Compared = Result<(), Miss>;
pub(super) type Fields = serde_json::Map<String, Value>;

/// What is compared. The element of a loop may be a mapping that is no [`Value`] of its own.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'v> {
    Value(&'v Value),
    Mapping(&'v Fields),
}

/// How `subject` misses `pattern`, if it does.
pub(crate) fn compare(pattern: &Pattern, subject: Subject<'_>, meter: &Meter) -> Compared {
    Matcher { seen: Vec::new(), way: None, meter }.run(pattern, subject)
}

/// The same, with its place.
pub(crate) fn mismatch(pattern: &Pattern, subject: Subject<'_>, meter: &Meter) -> Option<Mismatch> {
    let mut matcher = Matcher { seen: Vec::new(), way: Some(Vec::new()), meter };
    let miss = matcher.run(pattern, subject).err()?;
    let (in_object, in_pattern) = matcher.way.unwrap_or_default().into_iter().rev().unzip();
    Some(Mismatch { miss, in_object: Route(in_object), in_pattern: Route(in_pattern) })
}

struct Matcher<'p> {
    /// The conditions that were met on the way, and whether any map had their key.
    seen: Vec<(&'p str, bool)>,
    /// The steps to the latest miss in the object and in the pattern, from the inside out, if they are wanted.
    way: Option<Vec<(Step, Step)>>,
    meter: &'p Meter,
}

impl<'p> Matcher<'p> {
    fn run(&mut self, pattern: &'p Pattern, subject: Subject<'_>) -> Compared {
        let result = match (pattern, subject) {
            (_, Subject::Value(value)) => self.value(pattern, value),
            (Pattern::Map(entries), Subject::Mapping(map)) => self.map(entries, map),
            _ => self.require(false),
        };
        match result {
            Err(Miss::Differs) if self.seen.iter().any(|(_, was_found)| !was_found) => Err(Miss::Undecided),
            result => result,
        }
    }

    fn missed(&mut self, miss: Miss) -> Compared {
        self.way.iter_mut().for_each(Vec::clear);
        Err(miss)
    }

    fn require(&mut self, holds: bool) -> Compared {
        if holds { Ok(()) } else { self.missed(Miss::Differs) }
    }

    /// Notes a step on the way out of a miss.
    fn below(&mut self, result: &Compared, steps: impl FnOnce() -> (Step, Step)) {
        if let (Err(Miss::Differs | Miss::Forbidden), Some(way)) = (result, &mut self.way) {
            way.push(steps());
        }
    }

    fn value(&mut self, pattern: &'p Pattern, value: &Value) -> Compared {
        self.meter.spend(1)?;
        match (pattern, value) {
            (Pattern::Map(entries), Value::Object(map)) => self.map(entries, map),
            (Pattern::List(patterns), Value::Array(list)) => match patterns.first() {
                Some(leaf @ Pattern::Leaf(_)) => self.value(leaf, value),
                Some(each @ Pattern::Map(_)) => self.items(std::iter::repeat((0, each)), list),
                Some(Pattern::List(_)) if list.len() >= patterns.len() => self.items(patterns.iter().enumerate(), list),
                _ => self.require(false),
            },
            (Pattern::Leaf(leaf), Value::Array(list)) => {
                list.iter().try_for_each(|item| self.require(leaf.matches(&Val::of(item)?)))
            }
            (Pattern::Leaf(leaf), _) => self.require(leaf.matches(&Val::of(value)?)),
            _ => revealed(value).map_err(Miss::from).and_then(|_| self.require(false)),
        }
    }

    fn items(&mut self, patterns: impl Iterator<Item = (usize, &'p Pattern)>, list: &[Value]) -> Compared {
        let mut applies = list.is_empty();
        for (index, ((position, pattern), item)) in patterns.zip(list).enumerate() {
            match self.value(pattern, item) {
                Ok(()) => applies = true,
                Err(Miss::Skips { .. }) => {}
                missed => {
                    self.below(&missed, || (index.into(), position.into()));
                    return missed;
                }
            }
        }
        if applies { Ok(()) } else { self.missed(Miss::Skips { is_direct: false }) }
    }

    fn map(&mut self, entries: &'p [Entry], map: &Fields) -> Compared {
        let (anchors, rest) = entries.split_at(entries.iter().take_while(|entry| entry.anchor.comes_first()).count());
        for entry in anchors.iter().filter(|entry| matches!(entry.anchor, Anchor::Condition | Anchor::Existence)) {
            let is_there = field(entry, map)?.is_some();
            match self.seen.iter_mut().find(|(key, _)| *key == entry.written) {
                Some((_, was_found)) => *was_found |= is_there,
                None => self.seen.push((&entry.written, is_there)),
            }
        }
        let (mut any_applies, mut any_skips, mut is_silenced) = (false, false, false);
        for entry in anchors {
            match self.entry(entry, map) {
                Ok(()) => any_applies = true,
                Err(Miss::Skips { is_direct }) => (any_skips, is_silenced) = (true, is_silenced || is_direct),
                Err(_) if is_silenced => {}
                missed => return missed,
            }
        }
        if is_silenced || any_skips && !any_applies {
            return self.missed(Miss::Skips { is_direct: false });
        }
        rest.iter().try_for_each(|entry| self.entry(entry, map))
    }

    #[inline]
    fn entry(&mut self, entry: &'p Entry, map: &Fields) -> Compared {
        let result = match (entry.anchor, field(entry, map)?) {
            (Anchor::Condition, None) => Err(Miss::Skips { is_direct: true }),
            (Anchor::Condition | Anchor::Global, Some(value)) => match self.value(&entry.pattern, value) {
                Err(miss) if !matches!(miss, Miss::Fault(_)) => self.missed(Miss::Skips { is_direct: true }),
                result => result,
            },
            (Anchor::Negation, Some(_)) => self.missed(Miss::Forbidden),
            (Anchor::Existence, Some(value)) => self.existence(&entry.pattern, value),
            (Anchor::None, value) if entry.pattern.is_any() => {
                self.require(value.is_some_and(|value| !value.is_null()))
            }
            (Anchor::None, None) => self.value(&entry.pattern, &Value::Null),
            (_, Some(value)) => self.value(&entry.pattern, value),
            (_, None) => return Ok(()),
        };
        self.below(&result, || (step_to(entry, map), entry.written.as_str().into()));
        result
    }

    fn existence(&mut self, pattern: &'p Pattern, value: &Value) -> Compared {
        let (Pattern::List(patterns), Value::Array(list)) = (pattern, value) else { return self.require(false) };
        patterns.iter().try_for_each(|pattern| {
            let exists = crate::selector::any(list.iter().map(|item| match self.value(pattern, item) {
                Err(Miss::Fault(fault)) => Err(*fault),
                result => Ok(result.is_ok()),
            }))?;
            self.require(exists)
        })
    }
}

/// `value`, unless it stands for a hidden one.
#[inline]
pub(super) fn revealed(value: &Value) -> Fallible<&Value> {
    if let Value::String(text) = value { json::revealed(text).map(|_| value) } else { Ok(value) }
}

/// The first entry that a wildcard stands for.
fn wildcard_entry<'v>(entry: &Entry, map: &'v Fields) -> Option<(&'v String, &'v Value)> {
    map.iter().find(|(key, _)| wildcard::matches(&entry.key, key))
}

/// The value that `entry` is about.
#[inline]
pub(super) fn field<'v>(entry: &Entry, map: &'v Fields) -> Fallible<Option<&'v Value>> {
    let value = if entry.is_wildcard {
        wildcard_entry(entry, map).map(|(_, value)| value)
    } else {
        json::entry(map, &entry.key)
    };
    value.map(revealed).transpose()
}

/// The key that `entry` is about.
pub(super) fn step_to(entry: &Entry, map: &Fields) -> Step {
    let found = entry.is_wildcard.then(|| wildcard_entry(entry, map)).flatten();
    found.map_or(entry.key.as_str(), |(key, _)| key).into()
}
