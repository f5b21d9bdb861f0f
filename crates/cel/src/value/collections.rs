//! Lists and maps, either of the input or computed.

use std::rc::Rc;

use itertools::Either;
use serde_json::Value;

use super::{Fallible, Meter, Val, json};

/// How many collections may be computed one inside the other. Dropping and comparing them recurses.
const DEEPEST: u32 = 100;

/// Computed items.
#[derive(Debug)]
pub struct Built<T> {
    items: Vec<T>,
    depth: u32,
}

fn depth(value: &Val<'_>) -> u32 {
    match value {
        Val::List(List::Built(built)) => built.depth,
        Val::Map(Map::Built(built)) => built.depth,
        Val::Optional(Some(inner)) => depth(inner) + 1,
        _ => 0,
    }
}

fn built<T>(items: Vec<T>, depth_of: impl Fn(&T) -> u32) -> Fallible<Rc<Built<T>>> {
    let depth = items.iter().map(depth_of).max().unwrap_or(0) + 1;
    if depth > DEEPEST { Err(Meter::exhausted()) } else { Ok(Rc::new(Built { items, depth })) }
}

#[derive(Clone, Debug)]
pub enum List<'a> {
    Json(&'a [Value]),
    Built(Rc<Built<Val<'a>>>),
}

impl<'a> List<'a> {
    pub fn new(items: Vec<Val<'a>>) -> Fallible<Self> {
        if items.is_empty() { Ok(Self::Json(&[])) } else { built(items, depth).map(Self::Built) }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Json(items) => items.len(),
            Self::Built(built) => built.items.len(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at `index`, which must be in range.
    #[inline]
    pub fn at(&self, index: usize) -> Fallible<Val<'a>> {
        match self {
            Self::Json(items) => Val::of(&items[index]),
            Self::Built(built) => Ok(built.items[index].clone()),
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Fallible<Val<'a>>> + ExactSizeIterator {
        (0..self.len()).map(|index| self.at(index))
    }

    pub fn to_vec(&self, meter: &Meter) -> Fallible<Vec<Val<'a>>> {
        meter.spend(self.len() * 2)?;
        self.iter().collect()
    }

    pub fn contains(&self, wanted: &Val<'a>, meter: &Meter) -> Fallible<bool> {
        for item in self.iter() {
            if item?.equals(wanted, meter)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

#[derive(Clone, Debug)]
pub enum Map<'a> {
    Json(&'a serde_json::Map<String, Value>),
    Built(Rc<Built<(Val<'a>, Val<'a>)>>),
}

impl<'a> Map<'a> {
    pub fn new(entries: Vec<(Val<'a>, Val<'a>)>) -> Fallible<Self> {
        built(entries, |(key, value)| depth(key).max(depth(value))).map(Self::Built)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Json(map) => map.len(),
            Self::Built(built) => built.items.len(),
        }
    }

    #[inline]
    pub fn get(&self, key: &str) -> Fallible<Option<Val<'a>>> {
        match self {
            Self::Json(map) => json::entry(map, key).map(Val::of).transpose(),
            Self::Built(built) => {
                Ok(built.items.iter().find(|(name, _)| name.as_str() == Some(key)).map(|(_, value)| value.clone()))
            }
        }
    }

    /// The value at a key of any type.
    pub fn find(&self, key: &Val<'a>, meter: &Meter) -> Fallible<Option<Val<'a>>> {
        let Self::Built(built) = self else { return key.as_str().map_or(Ok(None), |key| self.get(key)) };
        for (name, value) in &built.items {
            if name.equals(key, meter)? {
                return Ok(Some(value.clone()));
            }
        }
        Ok(None)
    }

    pub fn keys(&self) -> impl Iterator<Item = Val<'a>> {
        match self {
            Self::Json(map) => Either::Left(map.keys().map(|key| Val::borrowed(key))),
            Self::Built(built) => Either::Right(built.items.iter().map(|(key, _)| key.clone())),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Fallible<(Val<'a>, Val<'a>)>> {
        match self {
            Self::Json(map) => Either::Left(map.iter().map(|(key, value)| Ok((Val::borrowed(key), Val::of(value)?)))),
            Self::Built(built) => Either::Right(built.items.iter().cloned().map(Ok)),
        }
    }

    /// Sets `key` among `entries`, and tells whether it was there before.
    pub fn put(entries: &mut Vec<(Val<'a>, Val<'a>)>, key: Val<'a>, value: Val<'a>, meter: &Meter) -> Fallible<bool> {
        for entry in entries.iter_mut() {
            if entry.0.equals(&key, meter)? {
                entry.1 = value;
                return Ok(true);
            }
        }
        entries.push((key, value));
        Ok(false)
    }
}
