//! An object as a tree, whoever parsed it.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    sync::LazyLock,
};

use foldhash::quality::RandomState;
use serde::Deserializer;
use serde_json::Value;

/// What a node of a tree holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Held<'t> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'t str),
    Map,
    List,
}

/// A node of a parsed object. To the API server a null field is an absent one.
pub trait Fields<'t>: Deserializer<'t> + Copy {
    fn held(self) -> Held<'t>;

    /// A mapping's keys and values. Any other node has none.
    fn fields(self) -> impl Iterator<Item = (&'t str, Self)>;

    /// A list's items. Any other node has none.
    fn elements(self) -> impl Iterator<Item = Self>;

    /// The value of `key`, unless it is absent.
    fn field(self, key: &str) -> Option<Self>;

    /// The value behind a series of keys.
    fn follow(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |node, key| node.field(key))
    }

    /// The items of the list at `key`.
    fn each(self, key: &str) -> impl Iterator<Item = Self> {
        self.field(key).into_iter().flat_map(Self::elements)
    }

    /// The string at `key`, or the empty one.
    fn text(self, key: &str) -> &'t str {
        if let Some(Held::Text(text)) = self.field(key).map(Self::held) { text } else { "" }
    }

    /// The whole number at `key`.
    fn number(self, key: &str) -> Option<i64> {
        if let Held::Int(number) = self.field(key)?.held() { Some(number) } else { None }
    }
}

impl<'t> Fields<'t> for &'t Value {
    fn held(self) -> Held<'t> {
        match self {
            Value::Null => Held::Null,
            Value::Bool(value) => Held::Bool(*value),
            Value::Number(number) => {
                number.as_i64().map_or(Held::Float(number.as_f64().unwrap_or_default()), Held::Int)
            }
            Value::String(text) => Held::Text(text),
            Value::Object(_) => Held::Map,
            Value::Array(_) => Held::List,
        }
    }

    fn fields(self) -> impl Iterator<Item = (&'t str, Self)> {
        self.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    fn elements(self) -> impl Iterator<Item = Self> {
        self.as_array().into_iter().flatten()
    }

    fn field(self, key: &str) -> Option<Self> {
        crate::json::field(self.as_object()?, key).filter(|value| !value.is_null())
    }
}

/// Stands for a value that is not kept. The seed is new in each process, so no input can aim for a collision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fingerprint(u64);

static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::default);

impl Fingerprint {
    pub fn of(value: impl Hash) -> Self {
        Self(SEED.hash_one(value))
    }

    /// Of some fields, with each string as `normal` gives it.
    pub(crate) fn of_fields<'t, N: Fields<'t>>(
        fields: impl Iterator<Item = (&'t str, N)>,
        normal: fn(&str) -> &str,
    ) -> Self {
        let mut hasher = SEED.build_hasher();
        fields.for_each(|(key, node)| feed(key, node, normal, &mut hasher));
        Self(hasher.finish())
    }
}

fn feed<'t>(key: &str, node: impl Fields<'t>, normal: fn(&str) -> &str, hasher: &mut impl Hasher) {
    let held = node.held();
    key.hash(hasher);
    match held {
        Held::Null => {}
        Held::Bool(value) => value.hash(hasher),
        Held::Int(value) => value.hash(hasher),
        Held::Float(value) => value.to_bits().hash(hasher),
        Held::Text(text) => normal(text).hash(hasher),
        Held::Map => node.fields().for_each(|(key, inner)| feed(key, inner, normal, hasher)),
        Held::List => node.elements().for_each(|item| feed("", item, normal, hasher)),
    }
    std::mem::discriminant(&held).hash(hasher);
}
