//! Turns a `patchStrategicMerge` with anchors into a plain patch for one object.

use clearance_cel::value::{Fallible, Fault, Meter, json};
use serde_json::{Map, Value};

use super::pattern::{self, Anchor, Miss, Pattern, Subject};

enum Unmet {
    Condition,
    Global,
    Fault(Fault),
}

/// The plain patch, or nothing if a condition does not hold.
pub(super) fn resolve(mut overlay: Value, object: &Value, meter: &Meter) -> Fallible<Option<Value>> {
    match prepare(&mut overlay, object, meter) {
        Ok(()) => Ok(without_anchors(overlay, false)),
        Err(Unmet::Fault(fault)) => Err(fault),
        Err(Unmet::Condition | Unmet::Global) => Ok(None),
    }
}

fn is_condition(key: &str) -> bool {
    matches!(Anchor::split(key).0, Anchor::Condition | Anchor::Global)
}

fn has_anchors(value: &Value) -> bool {
    json::any_key(value, &|key| is_condition(key) || Anchor::split(key).0 == Anchor::Add)
}

/// Keeps each `+(key)` that `object` lacks as a plain key, drops the others, and tells whether there was any.
fn settle_additions(overlay: &mut Map<String, Value>, object: &Value) -> bool {
    let has_any = overlay.keys().any(|key| Anchor::split(key).0 == Anchor::Add);
    let settled = std::mem::take(overlay).into_iter().filter_map(|(key, value)| match Anchor::split(&key) {
        (Anchor::Add, bare) => object.get(bare).is_none().then(|| (bare.to_owned(), value)),
        _ => Some((key, value)),
    });
    *overlay = settled.collect();
    has_any
}

fn prepare(overlay: &mut Value, object: &Value, meter: &Meter) -> Result<(), Unmet> {
    meter.spend(1).map_err(Unmet::Fault)?;
    match overlay {
        Value::Object(map) => {
            settle_additions(map, object);
            for (wanted, unmet) in [(Anchor::Global, Unmet::Global), (Anchor::Condition, Unmet::Condition)] {
                let conditions = map.iter_mut().filter(|(key, _)| Anchor::split(key).0 == wanted);
                let mut tests =
                    conditions.map(|(key, pattern)| holds(pattern, object.get(Anchor::split(key).1), meter));
                if let Some(failed) = tests.find(|test| *test != Ok(true)) {
                    return Err(failed.map_or_else(Unmet::Fault, |_| unmet));
                }
            }
            map.iter_mut()
                .filter(|(key, _)| !is_condition(key))
                .try_for_each(|(key, value)| prepare(value, &object[key], meter))
        }
        Value::Array(items) if items.first().is_some_and(Value::is_object) => prepare_items(items, object, meter),
        _ => Ok(()),
    }
}

/// An item with anchors becomes one patch for each item of the object that it fits, which it finds by name.
fn prepare_items(items: &mut Vec<Value>, object: &Value, meter: &Meter) -> Result<(), Unmet> {
    let targets = object.as_array().map_or(std::slice::from_ref(object), Vec::as_slice);
    let anchored: Vec<_> = items.iter().filter(|item| has_anchors(item)).cloned().collect();
    // As in Kyverno, what one target settles of an item's additions holds for the later ones.
    for mut item in anchored {
        let is_global = json::any_key(&item, &|key| Anchor::split(key).0 == Anchor::Global);
        let (mut any_fits, mut any_stops) = (false, false);
        for target in targets {
            match prepare(&mut item, target, meter) {
                Ok(()) if is_global => any_fits = true,
                Ok(()) => {
                    if let (Some(name), Some(mut patch)) = (target.get("name"), without_anchors(item.clone(), false)) {
                        patch["name"] = name.clone();
                        items.push(patch);
                    }
                }
                Err(Unmet::Condition) => {}
                Err(Unmet::Global) => any_stops = true,
                Err(fault) => return Err(fault),
            }
        }
        if any_stops && !any_fits {
            return Err(Unmet::Global);
        }
    }
    Ok(())
}

fn holds(pattern: &mut Value, value: Option<&Value>, meter: &Meter) -> Fallible<bool> {
    let Some(value) = value else { return Ok(false) };
    if pattern.as_object_mut().is_some_and(|map| settle_additions(map, value)) {
        return Ok(true);
    }
    // Kyverno compares scalars here as the text that they are written in.
    let as_text = |value: &Value| match value {
        Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string().into(),
        other => other.clone(),
    };
    match pattern::compare(&Pattern::of(&as_text(pattern)), Subject::Value(&as_text(value)), meter) {
        Err(Miss::Fault(fault)) => Err(*fault),
        result => Ok(result.is_ok()),
    }
}

/// `value` less its conditions, or nothing if no more is left of it. An empty map counts as nothing.
fn without_anchors(value: Value, is_condition_itself: bool) -> Option<Value> {
    match value {
        Value::Object(map) => {
            let entries = map.into_iter().filter_map(|(key, value)| {
                let kept = without_anchors(value, is_condition(&key))?;
                Some((if is_condition(&key) { Anchor::split(&key).1.to_owned() } else { key }, kept))
            });
            Some(entries.collect::<Map<_, _>>()).filter(|map| !map.is_empty()).map(Value::Object)
        }
        Value::Array(items) if !items.is_empty() => {
            let kept =
                items.into_iter().filter(|item| !has_anchors(item)).filter_map(|item| without_anchors(item, false));
            Some(kept.collect::<Vec<_>>()).filter(|items| !items.is_empty()).map(Value::Array)
        }
        other => (!is_condition_itself || other.is_array()).then_some(other),
    }
}
