//! The difference between two versions of an object, in a form that fits a third: list items go by their names.

use clearance_model::json::entries;
use serde_json::{Value, json};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ValueStep {
    Key(String),
    /// A position, and the name that is preferred to it.
    Item(usize, Option<String>),
}

/// One field that gets a value, or goes.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueChange {
    pub path: Vec<ValueStep>,
    pub value: Option<Value>,
}

/// The changes that make `before` into `after`.
pub fn between(before: &Value, after: &Value) -> Vec<ValueChange> {
    let mut changes = Vec::new();
    collect(Some(before), Some(after), &mut Vec::new(), &mut changes);
    changes
}

fn collect(before: Option<&Value>, after: Option<&Value>, path: &mut Vec<ValueStep>, changes: &mut Vec<ValueChange>) {
    let is_mapping = |side: Option<&Value>| side.is_none_or(|value| value.is_object() || value.is_null());
    let descend = |step, before, after, path: &mut Vec<ValueStep>, changes: &mut Vec<ValueChange>| {
        path.push(step);
        collect(before, after, path, changes);
        path.pop();
    };
    let [old, new] = [before, after].map(|side| side.unwrap_or(&Value::Null));
    match (old, new) {
        _ if before == after => {}
        // Taking its fields out one by one would leave a profile without a type.
        _ if after.is_none() && path.last() != Some(&ValueStep::Key("securityContext".into())) => {
            changes.push(ValueChange { path: path.clone(), value: None });
        }
        _ if is_mapping(before) && is_mapping(after) && entries(old).chain(entries(new)).next().is_some() => {
            for (key, _) in entries(old).chain(entries(new).filter(|(key, _)| old.get(key).is_none())) {
                descend(ValueStep::Key(key.clone()), old.get(key), new.get(key), path, changes);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() && old.iter().all(Value::is_object) => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                descend(
                    ValueStep::Item(index, old["name"].as_str().map(String::from)),
                    Some(old),
                    Some(new),
                    path,
                    changes,
                );
            }
        }
        _ => changes.push(ValueChange { path: path.clone(), value: after.cloned() }),
    }
}

fn position(list: &Value, index: usize, name: Option<&str>) -> Option<usize> {
    let items = list.as_array()?;
    let Some(name) = name else { return (index < items.len()).then_some(index) };
    // A name that is a variable where it is written cannot be compared.
    let is_variable = items.get(index).and_then(|item| item["name"].as_str()).is_some_and(|name| name.contains('$'));
    items.iter().position(|item| item["name"] == name).or(is_variable.then_some(index))
}

/// The value at `path`, unless it is absent or null.
pub fn at<'v>(object: &'v Value, path: &[ValueStep]) -> Option<&'v Value> {
    let found = path.iter().try_fold(object, |value, step| match step {
        ValueStep::Key(key) => value.get(key),
        ValueStep::Item(index, name) => value.get(position(value, *index, name.as_deref())?),
    });
    found.filter(|value| !value.is_null())
}

/// The value at a JSON pointer, with the mappings on the way made where they are absent.
pub fn reach<'v>(object: &'v mut Value, pointer: &str) -> &'v mut Value {
    pointer.split('/').skip(1).fold(object, |value, key| match key.parse::<usize>() {
        Ok(index) if value.get(index).is_some() => &mut value[index],
        _ => {
            if !value.is_object() {
                *value = json!({});
            }
            &mut value[key]
        }
    })
}

/// Something at each of the keys of `value`, even where that has a null.
pub fn presence(value: &Value) -> Value {
    if value.is_object() {
        entries(value).map(|(key, inner)| (key.clone(), presence(inner))).collect()
    } else {
        json!(true)
    }
}

impl ValueChange {
    /// Whether it would leave `object` different.
    pub fn alters(&self, object: &Value) -> bool {
        let mut after = object.clone();
        self.make(&mut after) && after != *object
    }

    pub fn is_made_in(&self, object: &Value) -> bool {
        at(object, &self.path) == self.value.as_ref().filter(|value| !value.is_null())
    }

    /// Returns whether `object` has the list items on the way.
    pub fn make(&self, object: &mut Value) -> bool {
        let items = self.path.iter().rposition(|step| matches!(step, ValueStep::Item(..))).map_or(0, |last| last + 1);
        let is_there = at(object, &self.path[..items]).is_some() || items == 0;
        if is_there {
            make(object, &self.path, self.value.as_ref());
        }
        is_there
    }
}

fn make(target: &mut Value, path: &[ValueStep], value: Option<&Value>) {
    match (path, value) {
        ([], value) => *target = value.cloned().unwrap_or_default(),
        ([ValueStep::Item(index, name), rest @ ..], _) => {
            position(target, *index, name.as_deref()).into_iter().for_each(|at| make(&mut target[at], rest, value));
        }
        ([ValueStep::Key(key), rest @ ..], Some(_)) => {
            if !target.is_object() {
                *target = json!({});
            }
            make(&mut target[key], rest, value);
        }
        ([ValueStep::Key(key)], None) => drop(target.as_object_mut().map(|fields| fields.shift_remove(key))),
        ([ValueStep::Key(key), rest @ ..], None) => {
            target.get_mut(key).into_iter().for_each(|inner| make(inner, rest, None))
        }
    }
}
