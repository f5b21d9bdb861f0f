//! Reads a policy's document, and keeps the place of each field for errors and findings.

use clearance_cel::{CelProgram, Environment, Expected, value::json};
use clearance_model::route::{Origin, Place, Route, Step};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A policy that its engine would not accept.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidPolicy {
    pub place: Place,
    pub message: String,
}

pub(crate) type Compiled<T> = Result<T, InvalidPolicy>;

/// A field of a document. An absent one is null.
#[derive(Clone)]
pub(crate) struct PolicyField<'d> {
    pub value: &'d Value,
    pub place: Place,
}

impl<'d> PolicyField<'d> {
    pub fn root(value: &'d Value, origin: Origin) -> Self {
        Self { value, place: Place { origin, route: Route::default() } }
    }

    /// Another value, which was derived from this field and is blamed on it.
    pub(crate) fn standing_for<'o>(&self, value: &'o Value) -> PolicyField<'o> {
        PolicyField { value, place: self.place.clone() }
    }

    fn below(&self, step: impl Into<Step>, value: &'d Value) -> Self {
        Self { value, place: Place { origin: self.place.origin, route: self.place.route.clone().to(step) } }
    }

    pub fn get(&self, key: &str) -> Self {
        self.below(key, json::at(self.value, &[key]))
    }

    /// The field at `key`, if it is there.
    pub fn find(&self, key: &str) -> Option<Self> {
        Some(self.get(key)).filter(Self::is_present)
    }

    pub(crate) fn is_present(&self) -> bool {
        !self.value.is_null()
    }

    /// The string at `key`, or an empty one.
    pub fn text(&self, key: &str) -> &'d str {
        json::text(self.value, &[key])
    }

    /// The name of the object, of which this is the root.
    pub fn name(&self) -> &'d str {
        json::text(self.value, &["metadata", "name"])
    }

    pub fn namespace(&self) -> &'d str {
        json::text(self.value, &["metadata", "namespace"])
    }

    /// This field as a string that is not empty.
    pub(crate) fn required_text(&self) -> Compiled<&'d str> {
        self.value.as_str().filter(|text| !text.trim().is_empty()).ok_or_else(|| self.invalid("a string is required"))
    }

    /// This field as an expression of CEL.
    pub fn compile(&self, environment: &Environment, expected: Expected) -> Compiled<CelProgram> {
        environment.compile(self.required_text()?, &self.place, expected).map_err(|reason| self.invalid(reason))
    }

    /// Compiles each item of this list, which may be absent.
    pub fn each<T>(&self, mut compile: impl FnMut(Self) -> Compiled<T>) -> Compiled<Vec<T>> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => {
                items.iter().enumerate().map(|(index, item)| compile(self.below(index, item))).collect()
            }
            _ => Err(self.invalid("expected a list")),
        }
    }

    /// This field as a type, or the type's default.
    pub fn read<T: DeserializeOwned + Default>(&self) -> Compiled<T> {
        if !self.is_present() {
            return Ok(T::default());
        }
        let value = clearance_model::json::without_nulls(self.value.clone());
        T::deserialize(value).map_err(|error| self.invalid(error))
    }

    pub fn invalid(&self, message: impl ToString) -> InvalidPolicy {
        InvalidPolicy { place: self.place.clone(), message: message.to_string() }
    }
}
