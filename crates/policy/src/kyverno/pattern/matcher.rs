//! Compares an object with a pattern.

use clearance_cel::{
    notation::wildcard,
    value::{Fallible, Fault, List, Map, Meter, Val},
};
use clearance_model::route::{Route, Step};

use super::tree::{Anchor, Entry, Pattern};
use crate::kyverno::leaf;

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
    Fault(Fault),
}

pub(crate) struct Mismatch {
    pub miss: Miss,
    pub(crate) in_object: Route,
    pub(crate) in_pattern: Route,
}

impl From<Miss> for Box<Mismatch> {
    fn from(miss: Miss) -> Self {
        Box::new(Mismatch { miss, in_object: Route::default(), in_pattern: Route::default() })
    }
}

impl From<Fault> for Box<Mismatch> {
    fn from(fault: Fault) -> Self {
        Miss::Fault(fault).into()
    }
}

type Compared = Result<(), Box<Mismatch>>;

pub(crate) fn compare(pattern: &Pattern, value: &Val<'_>, meter: &Meter) -> Compared {
    let mut matcher = Matcher { seen: Vec::new(), meter };
    matcher.value(pattern, value).map_err(|mut mismatch| {
        if mismatch.miss == Miss::Differs && matcher.seen.iter().any(|(_, was_found)| !was_found) {
            mismatch.miss = Miss::Undecided;
        }
        mismatch.in_object.0.reverse();
        mismatch.in_pattern.0.reverse();
        mismatch
    })
}

struct Matcher<'p> {
    /// The conditions that were met on the way, and whether any map had their key.
    seen: Vec<(&'p str, bool)>,
    meter: &'p Meter,
}

/// Adds the steps by which a mismatch was reached. They are gathered from the inside out.
fn below(result: Compared, in_object: impl Into<Step>, in_pattern: impl Into<Step>) -> Compared {
    result.map_err(|mut mismatch| {
        if !matches!(mismatch.miss, Miss::Skips { .. }) {
            mismatch.in_object.0.push(in_object.into());
            mismatch.in_pattern.0.push(in_pattern.into());
        }
        mismatch
    })
}

fn require(holds: bool) -> Compared {
    if holds { Ok(()) } else { Err(Miss::Differs.into()) }
}

impl<'p> Matcher<'p> {
    fn value(&mut self, pattern: &'p Pattern, value: &Val<'_>) -> Compared {
        self.meter.spend(1)?;
        match (pattern, value) {
            (Pattern::Map(entries), Val::Map(map)) => self.map(entries, map),
            (Pattern::List(patterns), Val::List(list)) => match patterns.first() {
                Some(leaf @ Pattern::Leaf(_)) => self.value(leaf, value),
                Some(each @ Pattern::Map(_)) => self.items(std::iter::repeat((0, each)), list),
                Some(Pattern::List(_)) if list.len() >= patterns.len() => self.items(patterns.iter().enumerate(), list),
                _ => require(false),
            },
            (Pattern::Leaf(pattern), Val::List(list)) => {
                list.iter().try_for_each(|item| require(leaf::matches(pattern, &item?)))
            }
            (Pattern::Leaf(pattern), _) => require(leaf::matches(pattern, value)),
            _ => require(false),
        }
    }

    fn items(&mut self, patterns: impl Iterator<Item = (usize, &'p Pattern)>, list: &List<'_>) -> Compared {
        let mut applies = list.is_empty();
        for ((position, pattern), (index, item)) in patterns.zip(list.iter().enumerate()) {
            match self.value(pattern, &item?) {
                Err(mismatch) if matches!(mismatch.miss, Miss::Skips { .. }) => {}
                result => applies = below(result, index, position).map(|()| true)?,
            }
        }
        if applies { Ok(()) } else { Err(Miss::Skips { is_direct: false }.into()) }
    }

    fn map(&mut self, entries: &'p [Entry], map: &Map<'_>) -> Compared {
        let (anchors, rest) = entries.split_at(entries.iter().take_while(|entry| entry.anchor.comes_first()).count());
        for entry in anchors.iter().filter(|entry| matches!(entry.anchor, Anchor::Condition | Anchor::Existence)) {
            let is_there = field(entry, map)?.1.is_some();
            match self.seen.iter_mut().find(|(key, _)| *key == entry.written) {
                Some((_, was_found)) => *was_found |= is_there,
                None => self.seen.push((&entry.written, is_there)),
            }
        }
        let (mut any_applies, mut any_skips, mut is_silenced) = (false, false, false);
        for entry in anchors {
            match self.entry(entry, map) {
                Ok(()) => any_applies = true,
                Err(mismatch) => match mismatch.miss {
                    Miss::Skips { is_direct } => (any_skips, is_silenced) = (true, is_silenced || is_direct),
                    _ if is_silenced => {}
                    _ => return Err(mismatch),
                },
            }
        }
        if is_silenced || any_skips && !any_applies {
            return Err(Miss::Skips { is_direct: false }.into());
        }
        rest.iter().try_for_each(|entry| self.entry(entry, map))
    }

    fn entry(&mut self, entry: &'p Entry, map: &Map<'_>) -> Compared {
        let is_any = matches!(&entry.pattern, Pattern::Leaf(leaf) if leaf == "*");
        let (key, value) = field(entry, map)?;
        let result = match (entry.anchor, value) {
            (Anchor::Condition, None) => Err(Miss::Skips { is_direct: true }.into()),
            (Anchor::Condition | Anchor::Global, Some(value)) => match self.value(&entry.pattern, &value) {
                Err(mismatch) if !matches!(mismatch.miss, Miss::Fault(_)) => {
                    Err(Miss::Skips { is_direct: true }.into())
                }
                result => result,
            },
            (Anchor::Negation, Some(_)) => Err(Miss::Forbidden.into()),
            (Anchor::Existence, Some(value)) => self.existence(&entry.pattern, &value),
            (Anchor::None, value) if is_any => require(value.is_some_and(|value| !value.is_null())),
            (Anchor::None, None) => self.value(&entry.pattern, &Val::Null),
            (_, Some(value)) => self.value(&entry.pattern, &value),
            (_, None) => Ok(()),
        };
        below(result, key.as_ref().and_then(Val::as_str).unwrap_or(&entry.key), entry.written.as_str())
    }

    fn existence(&mut self, pattern: &'p Pattern, value: &Val<'_>) -> Compared {
        let (Pattern::List(patterns), Val::List(list)) = (pattern, value) else { return require(false) };
        patterns.iter().try_for_each(|pattern| {
            require(crate::selector::any(list.iter().map(|item| {
                match self.value(pattern, &item?).map_err(|mismatch| mismatch.miss) {
                    Err(Miss::Fault(fault)) => Err(fault),
                    result => Ok(result.is_ok()),
                }
            }))?)
        })
    }
}

/// The key that a wildcard stands for, and the value that `entry` is about.
pub(super) fn field<'a>(entry: &Entry, map: &Map<'a>) -> Fallible<(Option<Val<'a>>, Option<Val<'a>>)> {
    let is_match = |key: &Val<'_>| key.as_str().is_some_and(|key| wildcard::matches(&entry.key, key));
    let key = entry.is_wildcard.then(|| map.keys().find(is_match)).flatten();
    let value = map.get(key.as_ref().and_then(Val::as_str).unwrap_or(&entry.key))?;
    Ok((key, value))
}
