//! Reads typed values from nodes as the API server reads JSON: a null is an absent field, and no type is converted.

use std::fmt;

use clearance_model::StringMap;
use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed, Error as _, IntoDeserializer, Visitor, value::BorrowedStrDeserializer},
    forward_to_deserialize_any,
};

use super::{Node, Value};

/// A value of the wrong shape. The message names types, never the value.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ShapeError {
    /// The [`Node::index`] of the value.
    pub node: Option<u32>,
    pub message: String,
}

impl de::Error for ShapeError {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { node: None, message: message.to_string() }
    }

    fn invalid_type(found: de::Unexpected<'_>, expected: &dyn de::Expected) -> Self {
        let expected = expected.to_string();
        let expected = match expected.as_str() {
            "i32" | "i64" | "u32" | "u64" => "a whole number",
            "a sequence" => "a list",
            name if name.starts_with("struct ") || name == "a map" => "a mapping",
            other => other,
        };
        let (found, hint) = match found {
            de::Unexpected::Bool(_) => ("a boolean", " (YAML reads yes, no, on, off, y and n as booleans: add quotes)"),
            de::Unexpected::Signed(_) | de::Unexpected::Unsigned(_) => ("a number", " (add quotes)"),
            de::Unexpected::Float(_) => ("a fraction", " (add quotes)"),
            de::Unexpected::Str(_) => ("a string", ""),
            de::Unexpected::Seq => ("a list", ""),
            de::Unexpected::Map => ("a mapping", ""),
            _ => ("nothing", ""),
        };
        Self::custom(format_args!(
            "expected {expected}, found {found}{}",
            if expected == "a string" { hint } else { "" }
        ))
    }
}

impl<'t> Node<'t> {
    fn blame<T>(self, result: Result<T, ShapeError>) -> Result<T, ShapeError> {
        result.map_err(|error| ShapeError { node: error.node.or(Some(self.index)), ..error })
    }

    fn visit_entries<V: Visitor<'t>>(self, visitor: V, keep_null: bool) -> Result<V::Value, ShapeError> {
        self.blame(match self.value() {
            Value::Map | Value::Null => visitor.visit_map(Entries { entries: self.entries(), keep_null, value: self }),
            other => Err(ShapeError::invalid_type(unexpected(other), &visitor)),
        })
    }
}

fn unexpected(value: Value<'_>) -> de::Unexpected<'_> {
    match value {
        Value::Null => de::Unexpected::Unit,
        Value::Bool(value) => de::Unexpected::Bool(value),
        Value::Int(value) => de::Unexpected::Signed(value),
        Value::Float(value) => de::Unexpected::Float(value),
        Value::String(value) => de::Unexpected::Str(value),
        Value::Map => de::Unexpected::Map,
        Value::List => de::Unexpected::Seq,
    }
}

impl<'t> Deserializer<'t> for Node<'t> {
    type Error = ShapeError;

    fn deserialize_any<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        self.blame(match self.value() {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(value),
            Value::Int(value) => visitor.visit_i64(value),
            Value::Float(value) => visitor.visit_f64(value),
            Value::String(value) => visitor.visit_borrowed_str(value),
            Value::Map => self.visit_entries(visitor, true),
            Value::List => visitor.visit_seq(Items { left: self.items().count(), items: self.items() }),
        })
    }

    fn deserialize_bool<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        self.blame(match self.value() {
            Value::Bool(value) => visitor.visit_bool(value),
            other => Err(ShapeError::invalid_type(unexpected(other), &visitor)),
        })
    }

    fn deserialize_i64<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        self.blame(match self.value() {
            Value::Int(value) => visitor.visit_i64(value),
            Value::Null => visitor.visit_i64(0),
            other => Err(ShapeError::invalid_type(unexpected(other), &visitor)),
        })
    }

    fn deserialize_str<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        self.blame(match self.value() {
            Value::String(value) => visitor.visit_borrowed_str(value),
            Value::Null => visitor.visit_borrowed_str(""),
            Value::Bool(_) | Value::Int(_) | Value::Float(_) if self.tree.scalars_as_written => {
                visitor.visit_borrowed_str(&self.tree.text[self.resolved().span()])
            }
            other => Err(ShapeError::invalid_type(unexpected(other), &visitor)),
        })
    }

    fn deserialize_string<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_map<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        self.visit_entries(visitor, false)
    }

    fn deserialize_struct<V: Visitor<'t>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, ShapeError> {
        self.visit_entries(visitor, false)
    }

    fn deserialize_newtype_struct<V: Visitor<'t>>(self, name: &str, visitor: V) -> Result<V::Value, ShapeError> {
        if name == StringMap::SERDE_NAME {
            self.visit_entries(visitor, true)
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    fn deserialize_enum<V: Visitor<'t>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, ShapeError> {
        self.blame(visitor.visit_enum(<&str>::deserialize(self)?.into_deserializer()))
    }

    fn deserialize_ignored_any<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, ShapeError> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        <W: Visitor<'t>>
        i8 i16 i32 u8 u16 u32 u64 f32 f64 char bytes byte_buf unit unit_struct seq tuple tuple_struct identifier
    }
}

struct Items<I> {
    items: I,
    left: usize,
}

impl<'t, I: Iterator<Item = Node<'t>>> de::SeqAccess<'t> for Items<I> {
    type Error = ShapeError;

    fn next_element_seed<T: DeserializeSeed<'t>>(&mut self, seed: T) -> Result<Option<T::Value>, ShapeError> {
        self.left = self.left.saturating_sub(1);
        self.items.next().map(|item| item.blame(seed.deserialize(item))).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left)
    }
}

struct Entries<'t, I> {
    entries: I,
    keep_null: bool,
    value: Node<'t>,
}

impl<'t, I: Iterator<Item = (Node<'t>, Node<'t>)>> de::MapAccess<'t> for Entries<'t, I> {
    type Error = ShapeError;

    fn next_key_seed<K: DeserializeSeed<'t>>(&mut self, seed: K) -> Result<Option<K::Value>, ShapeError> {
        let Some((key, value)) = self.entries.find(|(_, value)| self.keep_null || !value.is_null()) else {
            return Ok(None);
        };
        self.value = value;
        key.blame(seed.deserialize(BorrowedStrDeserializer::new(key.as_str().unwrap_or_default())).map(Some))
    }

    fn next_value_seed<V: DeserializeSeed<'t>>(&mut self, seed: V) -> Result<V::Value, ShapeError> {
        self.value.blame(seed.deserialize(self.value))
    }
}
