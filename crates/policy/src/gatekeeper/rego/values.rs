//! Reading, comparing and building Rego's values, within the bound on work.

use std::cmp::Ordering;

use clearance_cel::value::{Fallible, Fault, Meter};
use itertools::Itertools;
use regorus::Value;

#[derive(Clone, Copy)]
pub(super) enum Collection {
    Array,
    Set,
    /// In a literal, keys and values take turns.
    Object,
}

/// The steps that one more item of a collection costs, for its memory.
pub(super) const ITEM_STEPS: usize = 4;
/// Up to this many keys, a search by length is quicker than the library's by order.
const SMALL_OBJECT: usize = 32;

/// The size of `value` written out, which is charged to `meter`. Parts may be shared, so it can far exceed the memory
/// that it takes. Whatever goes through all of a value does this first.
pub(super) fn weigh(value: &Value, meter: &Meter) -> Fallible<usize> {
    let of_all = |parts: &mut dyn Iterator<Item = &Value>| meter.nested(|| parts.map(|part| weigh(part, meter)).sum());
    let size = match value {
        Value::String(text) => meter.spend(1 + text.len() / 64).map(|()| text.len())?,
        Value::Array(items) => of_all(&mut items.iter())?,
        Value::Set(items) => of_all(&mut items.iter())?,
        Value::Object(map) => of_all(&mut map.iter().flat_map(<[_; 2]>::from))?,
        _ => meter.spend(1).map(|()| 0)?,
    };
    Ok(size + 8)
}

pub(super) fn order(one: &Value, other: &Value, meter: &Meter) -> Fallible<Ordering> {
    weigh(one, meter).map(|_| one.cmp(other))
}

pub(super) fn equal(one: &Value, other: &Value, meter: &Meter) -> Fallible<bool> {
    match (one, other) {
        (Value::String(one), Value::String(other)) => meter.spend(one.len() / 64).map(|()| one == other),
        (Value::Bool(one), Value::Bool(other)) => Ok(one == other),
        _ if std::mem::discriminant(one) != std::mem::discriminant(other) || length(one) != length(other) => Ok(false),
        _ => order(one, other, meter).map(Ordering::is_eq),
    }
}

/// How many entries a collection has.
pub(super) fn length(value: &Value) -> Option<usize> {
    match value {
        Value::Array(items) => Some(items.len()),
        Value::Set(items) => Some(items.len()),
        Value::Object(map) => Some(map.len()),
        _ => None,
    }
}

/// `holder[key]`.
pub(super) fn field<'v>(holder: &'v Value, key: &Value, meter: &Meter) -> Fallible<Option<&'v Value>> {
    Ok(match (holder, key) {
        (Value::Object(map), Value::String(wanted)) if map.len() <= SMALL_OBJECT => {
            map.iter().find(|(own, _)| matches!(own, Value::String(own) if own == wanted)).map(|(_, value)| value)
        }
        (Value::Object(map), _) => weigh(key, meter).map(|_| map.get(key))?,
        (Value::Set(items), _) => weigh(key, meter).map(|_| items.get(key))?,
        (Value::Array(items), Value::Number(index)) => {
            index.as_u64().and_then(|index| items.get(index.try_into().ok()?))
        }
        _ => None,
    })
}

pub(super) fn empty(collection: Collection) -> Value {
    match collection {
        Collection::Array => Value::new_array(),
        Collection::Set => Value::new_set(),
        Collection::Object => Value::new_object(),
    }
}

/// A rule's own copy of its empty collection. A shared one would cost each thread its reference count.
pub(super) fn copy(collection: &Value) -> Value {
    if matches!(collection, Value::Set(_)) { Value::new_set() } else { collection.clone() }
}

pub(super) fn literal<'v>(
    collection: Collection,
    parts: impl ExactSizeIterator<Item = &'v Value>,
    meter: &Meter,
) -> Fallible<Value> {
    meter.spend(parts.len() * ITEM_STEPS)?;
    let weighed = |key: &Value| weigh(key, meter).map(|_| key.clone());
    Ok(match collection {
        Collection::Array => parts.cloned().collect_vec().into(),
        Collection::Set => Value::Set(regorus::Rc::new(parts.map(weighed).try_collect()?)),
        Collection::Object => {
            let entries = parts.tuples().map(|(key, value)| Ok((weighed(key)?, value.clone())));
            Value::Object(regorus::Rc::new(entries.collect::<Fallible<_>>()?))
        }
    })
}

/// OPA's error for two results where there may be one.
pub(super) fn conflict(complaint: &str) -> Fault {
    Fault::Error(format!("eval_conflict_error: {complaint}"))
}

/// The place behind `keys`, which is undefined if it is new. Objects on the way are made.
pub(super) fn place<'t, 'k>(
    mut target: &'t mut Value,
    keys: impl Iterator<Item = &'k Value>,
    meter: &Meter,
) -> Fallible<&'t mut Value> {
    for key in keys {
        weigh(key, meter)?;
        if matches!(target, Value::Undefined) {
            *target = Value::new_object();
        }
        let map = target.as_object_mut().map_err(|_| conflict("object keys must be unique"))?;
        target = map.get_or_insert_with(key.clone(), || Value::Undefined);
    }
    Ok(target)
}

/// Adds one result to a rule's or a comprehension's collection, at `place`.
pub(super) fn add(place: &mut Value, value: &Value, is_member: bool, meter: &Meter) -> Fallible<()> {
    meter.spend(ITEM_STEPS)?;
    if matches!(place, Value::Undefined) {
        *place = if is_member { Value::new_set() } else { value.clone() };
    }
    match place {
        Value::Array(items) if is_member => regorus::Rc::make_mut(items).push(value.clone()),
        Value::Set(items) if is_member => {
            // The first item is compared with no other.
            if !items.is_empty() {
                weigh(value, meter)?;
            }
            regorus::Rc::make_mut(items).insert(value.clone());
        }
        _ if !is_member && equal(place, value, meter)? => {}
        _ => return Err(conflict("object keys must be unique")),
    }
    Ok(())
}
