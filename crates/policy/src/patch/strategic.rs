//! A strategic merge patch as Kustomize applies it, which is how Kyverno does.

use clearance_cel::value::{Fallible, Meter, json};
use serde_json::Value;

use super::shape::{Shape, is_same};

const DIRECTIVE: &str = "$patch";

pub(crate) fn apply(object: &mut Value, patch: Value, meter: &Meter) -> Fallible<()> {
    let shape = Shape::of(object).unwrap_or(Shape::UNKNOWN);
    Merge { meter, appends: false }.value(object, patch, shape)
}

/// The same as an operator does it: the items of a list keep their places, and new ones go to its end.
pub fn apply_appending(object: &mut Value, patch: Value, meter: &Meter) -> Fallible<()> {
    let shape = Shape::of(object).unwrap_or(Shape::UNKNOWN);
    Merge { meter, appends: true }.value(object, patch, shape)
}

struct Merge<'m> {
    meter: &'m Meter,
    appends: bool,
}

fn deletes(patch: &Value) -> bool {
    patch.is_null() || json::text(patch, &[DIRECTIVE]) == "delete"
}

impl Merge<'_> {
    fn value(&self, live: &mut Value, patch: Value, shape: Shape) -> Fallible<()> {
        match patch {
            Value::Object(mut patch) => {
                if patch.shift_remove(DIRECTIVE).is_some_and(|directive| directive == "replace") || !live.is_object() {
                    *live = Value::Object(Default::default());
                }
                for (key, value) in patch {
                    match live.as_object_mut() {
                        Some(map) if deletes(&value) => drop(map.shift_remove(&key)),
                        _ => self.value(&mut live[&key], value, shape.at(&key))?,
                    }
                }
            }
            Value::Array(items) => match shape.merge_key() {
                Some(key) => self.list(live, items, key, shape)?,
                None => *live = items.into(),
            },
            scalar => *live = scalar,
        }
        Ok(())
    }

    /// The patch's items come first, and then the others.
    fn list(&self, live: &mut Value, mut patch: Vec<Value>, key: &str, shape: Shape) -> Fallible<()> {
        let same = |left: &Value, right: &Value| is_same(key, left, right);
        let mut rest = if let Value::Array(items) = live.take() { items } else { Vec::new() };
        self.meter.spend((rest.len() + patch.len()).saturating_mul(patch.len()))?;
        if let Some(at) = patch.iter().position(|item| *item == serde_json::json!({DIRECTIVE: "replace"})) {
            patch.remove(at);
            rest.clear();
        }
        if self.appends {
            let known = rest.len();
            for item in patch {
                match rest.iter().take(known).position(|old| same(old, &item)) {
                    Some(at) if deletes(&item) => drop(rest.remove(at)),
                    Some(at) => self.value(&mut rest[at], item, shape.item())?,
                    None => rest.extend((!deletes(&item)).then_some(item)),
                }
            }
            *live = rest.into();
            return Ok(());
        }
        let mut merged: Vec<Value> = Vec::new();
        for item in patch {
            if merged.iter().any(|earlier| same(earlier, &item)) {
                continue;
            }
            let mut target = rest.iter().position(|old| same(old, &item)).map_or(Value::Null, |at| rest.remove(at));
            if !deletes(&item) {
                self.value(&mut target, item, shape.item())?;
                merged.push(target);
            }
        }
        merged.append(&mut rest);
        *live = merged.into();
        Ok(())
    }
}
