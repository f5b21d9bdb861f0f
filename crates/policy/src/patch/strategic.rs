//! A strategic merge patch as Kustomize applies it, which is how Kyverno does.

use clearance_cel::value::{Fallible, Meter, json};
use serde_json::Value;

use super::list_keys::{ListType, is_built_in, is_same, list_type};

const DIRECTIVE: &str = "$patch";

pub(crate) fn apply(object: &mut Value, patch: Value, meter: &Meter) -> Fallible<()> {
    Merge { has_schema: is_built_in(object), meter }.value(object, patch, "", "")
}

struct Merge<'m> {
    has_schema: bool,
    meter: &'m Meter,
}

fn deletes(patch: &Value) -> bool {
    patch.is_null() || json::text(patch, &[DIRECTIVE]) == "delete"
}

impl Merge<'_> {
    fn value(&self, live: &mut Value, patch: Value, parent: &str, field: &str) -> Fallible<()> {
        match patch {
            Value::Object(mut patch) => {
                if patch.shift_remove(DIRECTIVE).is_some_and(|directive| directive == "replace") || !live.is_object() {
                    *live = Value::Object(Default::default());
                }
                for (key, value) in patch {
                    match live.as_object_mut() {
                        Some(map) if deletes(&value) => drop(map.shift_remove(&key)),
                        _ => self.value(&mut live[&key], value, field, &key)?,
                    }
                }
            }
            Value::Array(items) => match list_type(parent, field) {
                kind @ (ListType::Keyed(_) | ListType::Set) if self.has_schema => {
                    self.list(live, items, kind, field)?
                }
                _ => *live = items.into(),
            },
            scalar => *live = scalar,
        }
        Ok(())
    }

    /// The patch's items come first, and then the others.
    fn list(&self, live: &mut Value, mut patch: Vec<Value>, kind: ListType, field: &str) -> Fallible<()> {
        let same = |left: &Value, right: &Value| match kind {
            ListType::Keyed(keys) => is_same(&keys[..1], left, right),
            _ => left == right,
        };
        let mut rest = if let Value::Array(items) = live.take() { items } else { Vec::new() };
        self.meter.spend((rest.len() + patch.len()).saturating_mul(patch.len()))?;
        if let Some(at) = patch.iter().position(|item| *item == serde_json::json!({DIRECTIVE: "replace"})) {
            patch.remove(at);
            rest.clear();
        }
        let mut merged: Vec<Value> = Vec::new();
        for item in patch {
            if merged.iter().any(|earlier| same(earlier, &item)) {
                continue;
            }
            let mut target = rest.iter().position(|old| same(old, &item)).map_or(Value::Null, |at| rest.remove(at));
            if !deletes(&item) {
                self.value(&mut target, item, "", field)?;
                merged.push(target);
            }
        }
        merged.append(&mut rest);
        *live = merged.into();
        Ok(())
    }
}
