//! Where in the object an evaluation last looked, so that a finding can point at the line.

use std::ptr;

use clearance_model::route::{Route, Step};
use serde_json::Value;

use super::{Map, Val, json};

type Fields = serde_json::Map<String, Value>;

/// The last field that was read, and the item of a list that was being judged.
#[derive(Clone, Copy, Default)]
pub struct Trail<'a> {
    field: Option<(&'a Fields, Option<&'a Value>)>,
    item: Option<&'a Fields>,
}

impl<'a> Trail<'a> {
    /// Notes a look at `key` of `map`, and returns what is there.
    #[inline]
    pub fn read(&mut self, map: &'a Fields, key: &str) -> Option<&'a Value> {
        let value = json::entry(map, key);
        self.field = Some((map, value));
        value
    }

    /// The trail on starting to judge `item`.
    pub fn entering(self, item: &Val<'a>) -> Self {
        if let Val::Map(Map::Json(map)) = item { Self { field: None, item: Some(map) } } else { self }
    }

    /// The place in `object`. The last look may have been into something else, such as parameters.
    pub fn route_in(self, object: &Value) -> Option<Route> {
        let field = self.field.and_then(|(map, value)| {
            let route = route_to(object, map)?;
            let key = value.and_then(|value| map.iter().find(|(_, other)| ptr::eq(*other, value)));
            Some(match key {
                Some((key, _)) => route.to(key.as_str()),
                None => route,
            })
        });
        field.or_else(|| route_to(object, self.item?))
    }
}

fn route_to(root: &Value, wanted: &Fields) -> Option<Route> {
    fn upwards(value: &Value, wanted: &Fields) -> Option<Vec<Step>> {
        let (step, mut steps) = match value {
            Value::Object(map) if ptr::eq(map, wanted) => return Some(Vec::new()),
            Value::Object(map) => map
                .iter()
                .find_map(|(key, item)| upwards(item, wanted).map(|steps| (Step::from(key.as_str()), steps)))?,
            Value::Array(items) => {
                items.iter().enumerate().find_map(|(index, item)| Some((Step::Index(index), upwards(item, wanted)?)))?
            }
            _ => return None,
        };
        steps.push(step);
        Some(steps)
    }
    Some(Route(upwards(root, wanted)?.into_iter().rev().collect()))
}
