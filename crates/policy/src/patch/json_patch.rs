//! JSON patches as Go's library applies them, which allows more than the RFC.

use clearance_cel::value::{Fallible, Fault, Meter, Val, fail, json};
use serde_json::Value;

/// How far a patch may stray from the object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    /// The API server's way.
    Fails,
    /// Kyverno's: `add` makes the parents, and `remove` passes over what is not there.
    IsForgiven,
}

const LONGEST_PATH: usize = 64;

/// Applies the operations in `patch`, and tells whether each `test` held. If not, `object` is left half changed.
pub fn apply(object: &mut Value, patch: &Value, missing: Missing, meter: &Meter) -> Fallible<bool> {
    let Value::Array(operations) = patch else { fail!("a JSON patch must be a list of operations") };
    for operation in operations {
        let (name, pointer) = (json::text(operation, &["op"]), json::text(operation, &["path"]));
        let (path, value) = (steps(pointer)?, json::at(operation, &["value"]));
        let absent = || Fault::Error(format!("{name} operation does not apply: doc is missing path: \"{pointer}\""));
        let done = match name {
            "add" => {
                if missing == Missing::IsForgiven {
                    make_parents(object, &path);
                }
                add(object, &path, value.clone())
            }
            "remove" => remove(object, &path).map(drop).or((missing == Missing::IsForgiven).then_some(())),
            // The server's version of the library takes an absent key for a null.
            "replace" if missing == Missing::Fails && in_map(object, &path) => add(object, &path, value.clone()),
            "replace" => find(object, &path).map(|found| *found = value.clone()),
            "move" => {
                remove(object, &steps(json::text(operation, &["from"]))?).and_then(|moved| add(object, &path, moved))
            }
            "copy" => {
                let source = find(object, &steps(json::text(operation, &["from"]))?).ok_or_else(absent)?;
                let copy = Val::of(source)?.to_json(meter)?;
                add(object, &path, copy)
            }
            "test" => {
                let is_in_map = in_map(object, &path);
                let found = find(object, &path).map(|found| &*found).or(is_in_map.then_some(&Value::Null));
                if !Val::of(found.ok_or_else(absent)?)?.equals(&Val::of(value)?, meter)? {
                    return Ok(false);
                }
                Some(())
            }
            _ => fail!("unexpected kind of operation: {name}"),
        };
        done.ok_or_else(absent)?;
        if matches!(name, "move" | "copy") && depth(object) > 2 * LONGEST_PATH {
            return Err(Meter::exhausted());
        }
    }
    Ok(true)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(depth).max().unwrap_or(0) + 1,
        Value::Object(map) => map.values().map(depth).max().unwrap_or(0) + 1,
        _ => 0,
    }
}

fn steps(pointer: &str) -> Fallible<Vec<String>> {
    let steps: Vec<_> = pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")).collect();
    if steps.len() > LONGEST_PATH { Err(Meter::exhausted()) } else { Ok(steps) }
}

/// A negative index counts from the end.
fn index(step: &str, length: usize) -> Option<usize> {
    let index = step.parse::<isize>().ok()?;
    Some(if index < 0 { length.checked_add_signed(index)? } else { index.unsigned_abs() })
        .filter(|index| *index < length)
}

fn find<'v>(value: &'v mut Value, path: &[String]) -> Option<&'v mut Value> {
    path.iter().try_fold(value, |value, step| match value {
        Value::Array(items) => index(step, items.len()).map(|index| &mut items[index]),
        other => other.get_mut(step),
    })
}

fn in_map(object: &mut Value, path: &[String]) -> bool {
    path.split_last().and_then(|(_, parents)| find(object, parents)).is_some_and(|parent| parent.is_object())
}

fn add(object: &mut Value, path: &[String], value: Value) -> Option<()> {
    let (last, parents) = path.split_last()?;
    match find(object, parents)? {
        Value::Array(items) if last == "-" => items.push(value),
        Value::Array(items) => items.insert(index(last, items.len() + 1)?, value),
        Value::Object(map) => drop(map.insert(last.clone(), value)),
        _ => return None,
    }
    Some(())
}

fn remove(object: &mut Value, path: &[String]) -> Option<Value> {
    let (last, parents) = path.split_last()?;
    match find(object, parents)? {
        Value::Array(items) => index(last, items.len()).map(|index| items.remove(index)),
        other => other.as_object_mut()?.shift_remove(last),
    }
}

fn make_parents(object: &mut Value, path: &[String]) {
    for length in 1..path.len() {
        let is_list = path[length] == "-" || path[length].parse::<isize>().is_ok();
        let empty = if is_list { Value::Array(Vec::new()) } else { Value::Object(Default::default()) };
        match find(object, &path[..length]) {
            Some(found) if found.is_null() => *found = empty,
            Some(_) => {}
            None => drop(add(object, &path[..length], empty)),
        }
    }
}
