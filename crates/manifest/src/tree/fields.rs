//! A node as the engine's decoders read it.

use clearance_model::fields::{Fields, Held};

use super::{Node, Value};

impl<'t> Fields<'t> for Node<'t> {
    #[inline]
    fn held(self) -> Held<'t> {
        match self.value() {
            Value::Null => Held::Null,
            Value::Bool(value) => Held::Bool(value),
            Value::Int(value) => Held::Int(value),
            Value::Float(value) => Held::Float(value),
            Value::String(text) => Held::Text(text),
            Value::Map => Held::Map,
            Value::List => Held::List,
        }
    }

    fn fields(self) -> impl Iterator<Item = (&'t str, Self)> {
        self.entries().map(|(key, value)| (key.as_str().unwrap_or_default(), value))
    }

    fn elements(self) -> impl Iterator<Item = Self> {
        self.items()
    }

    #[inline]
    fn field(self, key: &str) -> Option<Self> {
        self.get(key)
    }
}
