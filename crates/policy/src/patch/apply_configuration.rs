//! An apply configuration, merged as server-side apply merges it.

use clearance_cel::value::{Fallible, Fault, Meter, fail};
use serde_json::Value;

use super::shape::{Shape, is_same};

struct Merge<'m> {
    meter: &'m Meter,
}

pub(crate) fn apply(object: &mut Value, patch: Value, meter: &Meter) -> Fallible<()> {
    if !patch.is_object() {
        fail!("an apply configuration must be an Object");
    }
    let shape = Shape::of(object);
    Merge { meter }.fields(object, patch, "", shape)
}

fn atomic(field: &str) -> Fallible<()> {
    fail!("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {field}")
}

impl Merge<'_> {
    /// A custom resource has a shape only in its metadata.
    fn value(&self, live: &mut Value, patch: Value, field: &str, shape: Option<Shape>) -> Fallible<()> {
        match patch {
            Value::Object(_) if shape.is_some_and(Shape::is_atomic) => atomic(field),
            Value::Object(_) => self.fields(live, patch, field, shape),
            Value::Array(items) => {
                let shape = shape
                    .ok_or_else(|| Fault::needs(format_args!("the schema of the custom resource's list `{field}`")))?;
                shape.list_keys().map_or_else(|| atomic(field), |keys| self.list(live, items, keys, field, shape))
            }
            Value::Null => Ok(()),
            scalar => {
                *live = scalar;
                Ok(())
            }
        }
    }

    fn fields(&self, live: &mut Value, patch: Value, field: &str, shape: Option<Shape>) -> Fallible<()> {
        if !live.is_object() {
            *live = Value::Object(Default::default());
        }
        let Value::Object(patch) = patch else { fail!("an item of `{field}` must be an object") };
        let mut present = patch.into_iter().filter(|(_, value)| !value.is_null());
        present.try_for_each(|(key, value)| {
            let inner =
                shape.map(|own| own.at(&key)).or_else(|| (field.is_empty() && key == "metadata").then(Shape::metadata));
            self.value(&mut live[&key], value, &key, inner)
        })
    }

    /// The patch's items come in its own order. Those only in the live list stay before the shared item that they
    /// preceded, and so before new items.
    fn list(&self, live: &mut Value, patch: Vec<Value>, keys: &str, field: &str, shape: Shape) -> Fallible<()> {
        let same = |left: &Value, right: &Value| is_same(keys, left, right);
        let old = if let Value::Array(items) = live.take() { items } else { Vec::new() };
        self.meter.spend((old.len() + patch.len()).saturating_mul(patch.len()))?;
        for (index, item) in patch.iter().enumerate() {
            if let Some(key) = keys.split(',').next().filter(|key| !key.is_empty())
                && item.get(key).is_none()
            {
                fail!("an item of `{field}` omits key field \"{key}\"");
            }
            if patch[..index].iter().any(|earlier| same(earlier, item)) {
                fail!("`{field}` has duplicate entries for a key");
            }
        }
        let partners: Vec<_> = old.iter().map(|item| patch.iter().position(|other| same(item, other))).collect();
        let (mut merged, mut next_old) = (Vec::new(), 0);
        let mut keep_until = |merged: &mut Vec<Value>, stop: &dyn Fn(usize) -> bool| {
            while next_old < old.len() && !partners[next_old].is_some_and(stop) {
                merged.extend(partners[next_old].is_none().then(|| old[next_old].clone()));
                next_old += 1;
            }
        };
        for (index, item) in patch.into_iter().enumerate() {
            let next_shared = partners.iter().flatten().filter(|partner| **partner >= index).min().copied();
            keep_until(&mut merged, &|partner| Some(partner) == next_shared);
            let mut target =
                partners.iter().position(|partner| *partner == Some(index)).map_or(Value::Null, |at| old[at].clone());
            match keys {
                "" => target = item,
                _ if shape.is_atomic() => atomic(field)?,
                _ => self.fields(&mut target, item, field, Some(shape.item()))?,
            }
            merged.push(target);
        }
        keep_until(&mut merged, &|_| false);
        *live = merged.into();
        Ok(())
    }
}
