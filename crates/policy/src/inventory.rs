//! JSON as values of Rego, and Gatekeeper's `data.inventory`.

use std::collections::BTreeMap;

use clearance_cel::value::{Fault, json};
use regorus::Value as Rego;
use serde_json::Value;

/// A value for Rego, and the keys in it whose values are hidden. Rego cannot tell us that it has read one.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) value: Rego,
    pub(crate) hidden: Vec<(String, Fault)>,
}

/// `data`, which holds the objects of the cluster.
pub struct Inventory(pub(crate) Input);

pub(crate) fn converted(value: &Value) -> Input {
    let mut hidden = Vec::new();
    Input { value: convert(value, "", &mut hidden), hidden }
}

pub(crate) fn object(entries: impl IntoIterator<Item = (Rego, Rego)>) -> Rego {
    Rego::Object(regorus::Rc::new(entries.into_iter().collect()))
}

pub(crate) fn convert(value: &Value, key: &str, hidden: &mut Vec<(String, Fault)>) -> Rego {
    match value {
        Value::Null => Rego::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Rego::from),
        Value::String(text) => {
            if let Err(fault) = json::revealed(text)
                && !hidden.iter().any(|(known, _)| known == key)
            {
                hidden.push((key.into(), fault));
            }
            text.as_str().into()
        }
        Value::Array(items) => items.iter().map(|item| convert(item, key, hidden)).collect::<Vec<_>>().into(),
        // A Secret's keys are its owner's own, and no code names them.
        Value::Object(map) if matches!(key, "data" | "stringData") => {
            object(map.iter().map(|(name, item)| (name.as_str().into(), convert(item, key, hidden))))
        }
        Value::Object(map) => object(map.iter().map(|(key, item)| (key.as_str().into(), convert(item, key, hidden)))),
    }
}

/// A tree of names with objects at its ends.
#[derive(Default)]
struct Branch(BTreeMap<String, Branch>, Option<Rego>);

impl Branch {
    fn into_value(self) -> Rego {
        self.1.unwrap_or_else(|| object(self.0.into_iter().map(|(key, branch)| (key.into(), branch.into_value()))))
    }
}

impl Inventory {
    /// Of objects that name their namespace, if they are in one.
    pub fn new<'v>(objects: impl IntoIterator<Item = &'v Value>) -> Self {
        let (mut root, mut hidden) = (Branch::default(), Vec::new());
        for object in objects {
            let scope: &[&str] = match json::text(object, &["metadata", "namespace"]) {
                "" => &["inventory", "cluster"],
                namespace => &["inventory", "namespace", namespace],
            };
            let identity = [&["apiVersion"][..], &["kind"], &["metadata", "name"]].map(|keys| json::text(object, keys));
            let end =
                scope.iter().chain(&identity).fold(&mut root, |branch, key| branch.0.entry((*key).into()).or_default());
            end.1 = Some(convert(object, "", &mut hidden));
        }
        Self(Input { value: root.into_value(), hidden })
    }
}
