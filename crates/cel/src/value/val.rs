//! One value.

use std::{cmp::Ordering, fmt, ops::Deref, rc::Rc};

use serde_json::Value;

use super::{Fallible, List, Map, Meter, Opaque, fail, json};

/// Text that is borrowed from the input or a policy, or was computed.
#[derive(Clone, Debug)]
pub enum Str<'a> {
    Borrowed(&'a str),
    Computed(Rc<str>),
}

impl Deref for Str<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Computed(text) => text,
        }
    }
}

impl fmt::Display for Str<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

/// A value of CEL. JMESPath and Kyverno's patterns use the part that JSON has.
#[derive(Clone, Debug)]
pub enum Val<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Float(f64),
    Str(Str<'a>),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<Rc<Val<'a>>>),
    Opaque(Rc<Opaque>),
}

impl<'a> Val<'a> {
    /// Reads JSON. Every value that a policy sees comes through here, so a hidden one is never taken for text.
    #[inline]
    pub fn of(value: &'a Value) -> Fallible<Self> {
        Ok(match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => Self::number(number),
            Value::String(text) => Self::borrowed(json::revealed(text)?),
            Value::Array(items) => Self::List(List::Json(items)),
            Value::Object(map) => Self::Map(Map::Json(map)),
        })
    }

    /// The same for JSON that does not live long enough to be borrowed.
    pub fn copy_of(value: &Value) -> Fallible<Self> {
        Ok(match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => Self::number(number),
            Value::String(text) => Self::text(json::revealed(text)?),
            Value::Array(items) => Self::list(items.iter().map(Self::copy_of).collect::<Fallible<_>>()?)?,
            Value::Object(map) => Self::map(
                map.iter().map(|(key, item)| Ok((Self::text(key), Self::copy_of(item)?))).collect::<Fallible<_>>()?,
            )?,
        })
    }

    fn number(number: &serde_json::Number) -> Self {
        number.as_i64().map_or_else(|| Self::Float(number.as_f64().unwrap_or_default()), Self::Int)
    }

    pub fn borrowed(text: &'a str) -> Self {
        Self::Str(Str::Borrowed(text))
    }

    pub fn text(text: impl AsRef<str>) -> Self {
        Self::Str(Str::Computed(text.as_ref().into()))
    }

    pub fn texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Fallible<Self> {
        Self::list(texts.into_iter().map(Self::text).collect())
    }

    pub fn list(items: Vec<Self>) -> Fallible<Self> {
        List::new(items).map(Self::List)
    }

    /// A map of entries whose keys all differ.
    pub fn map(entries: Vec<(Self, Self)>) -> Fallible<Self> {
        Map::new(entries).map(Self::Map)
    }

    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    pub fn count(count: usize) -> Self {
        Self::Int(count.try_into().unwrap_or(i64::MAX))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Uint(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    pub(crate) fn as_opaque(&self) -> Option<&Opaque> {
        if let Self::Opaque(opaque) = self { Some(opaque) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The order of two numbers, whatever their types.
    pub fn compare_numbers(&self, other: &Self) -> Option<Ordering> {
        let whole = |value: &Self| match *value {
            Self::Int(number) => Some(i128::from(number)),
            Self::Uint(number) => Some(i128::from(number)),
            _ => None,
        };
        match (whole(self), whole(other)) {
            (Some(left), Some(right)) => Some(left.cmp(&right)),
            _ => self.as_number()?.partial_cmp(&other.as_number()?),
        }
    }

    /// Deep equality, in which `1` equals `1.0`.
    pub fn equals(&self, other: &Val<'a>, meter: &Meter) -> Fallible<bool> {
        meter.spend(1)?;
        Ok(match (self, other) {
            (Self::Null, Self::Null) | (Self::Optional(None), Self::Optional(None)) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Str(left), Self::Str(right)) => {
                meter.spend_text(left.len().min(right.len()) / 8)?;
                **left == **right
            }
            (Self::List(left), Self::List(right)) if left.len() == right.len() => {
                for (left, right) in left.iter().zip(right.iter()) {
                    if !left?.equals(&right?, meter)? {
                        return Ok(false);
                    }
                }
                true
            }
            (Self::Map(left), Self::Map(right)) if left.len() == right.len() => {
                for entry in left.iter() {
                    let (key, value) = entry?;
                    if !right.find(&key, meter)?.map_or(Ok(false), |found| found.equals(&value, meter))? {
                        return Ok(false);
                    }
                }
                true
            }
            (Self::Optional(Some(left)), Self::Optional(Some(right))) => left.equals(right, meter)?,
            (Self::Opaque(left), Self::Opaque(right)) => left == right,
            _ => self.compare_numbers(other) == Some(Ordering::Equal),
        })
    }

    /// The value as JSON. A whole number is written as one, as Go does.
    pub fn to_json(&self, meter: &Meter) -> Fallible<Value> {
        meter.spend(8)?;
        Ok(match self {
            Self::Null | Self::Optional(None) => Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Int(number) => (*number).into(),
            Self::Uint(number) => (*number).into(),
            Self::Float(number) if number.fract() == 0.0 && number.abs() < 9e18 => (*number as i64).into(),
            Self::Float(number) => (*number).into(),
            Self::Str(text) => {
                meter.spend_text(text.len())?;
                (**text).into()
            }
            Self::List(list) => list.iter().map(|item| item?.to_json(meter)).collect::<Fallible<_>>()?,
            Self::Map(map) => {
                let entry = |(key, value): (Self, Self)| match key {
                    Self::Str(key) => Ok((key.to_string(), value.to_json(meter)?)),
                    _ => fail!("a key of a JSON object must be a string"),
                };
                Value::Object(map.iter().map(|found| entry(found?)).collect::<Fallible<_>>()?)
            }
            Self::Optional(Some(value)) => value.to_json(meter)?,
            Self::Opaque(opaque) => match &**opaque {
                Opaque::Bytes(bytes) => data_encoding::BASE64.encode(bytes).into(),
                other => fail!("a value of type {} is not JSON", other.type_name()),
            },
        })
    }

    /// The value as the text of JSON, with keys in order as Go writes them.
    pub fn to_go_json(&self, meter: &Meter) -> Fallible<String> {
        let mut value = self.to_json(meter)?;
        value.sort_all_objects();
        Ok(value.to_string())
    }

    /// The name of the type in CEL.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Float(_) => "double",
            Self::Str(_) => "string",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Opaque(opaque) => opaque.type_name(),
        }
    }
}

impl From<bool> for Val<'_> {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<Opaque> for Val<'_> {
    fn from(opaque: Opaque) -> Self {
        Self::Opaque(Rc::new(opaque))
    }
}
