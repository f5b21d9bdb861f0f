//! JSON as values of Rego, and Gatekeeper's `data.inventory`.

use std::collections::BTreeMap;

use clearance_cel::value::{Fallible, Fault, json};
use regorus::Value as Rego;
use serde_json::Value;

use crate::PolicyRequest;

/// A value for Rego, and the keys in it whose values are hidden. Rego cannot tell us that it has read one.
#[derive(Clone)]
pub(crate) struct Input {
    pub(crate) value: Rego,
    pub(crate) hidden: Vec<(String, Fault)>,
}

/// `data`, which holds the objects of the cluster.
pub struct Inventory {
    pub(crate) data: Input,
    /// Each kind that Gatekeeper is told to hold, and whether the facts have all of it.
    pub(crate) synced: Vec<(String, bool)>,
}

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
        Self { data: Input { value: root.into_value(), hidden }, synced: Vec::new() }
    }

    /// `data` for code that has these names in it. One that names no kind may read any.
    pub(crate) fn for_request(&self, request: &PolicyRequest<'_>, is_named: impl Fn(&str) -> bool) -> Fallible<Rego> {
        let names_none = !self.synced.iter().any(|(kind, _)| is_named(kind));
        if let Some((kind, _)) = self.synced.iter().find(|(kind, is_whole)| !is_whole && (names_none || is_named(kind)))
        {
            return Err(Fault::needs(format_args!("the cluster's list of {kind}")));
        }
        let mut data = self.data.value.clone();
        let scope: &[&str] =
            if request.namespace.is_empty() { &["cluster"] } else { &["namespace", request.namespace] };
        let way =
            ["inventory"].iter().chain(scope).chain([&request.api_version, &request.kind]).map(|key| Rego::from(*key));
        let name = Rego::from(request.name().unwrap_or_default());
        if request.operation == "CREATE"
            && way.clone().fold(&data, |holder, key| &holder[&key])[&name] != Rego::Undefined
        {
            let siblings =
                way.into_iter().try_fold(&mut data, |holder, key| holder.as_object_mut().ok()?.get_mut(&key));
            siblings.and_then(|all| all.as_object_mut().ok()?.remove(&name));
        }
        Ok(data)
    }
}
