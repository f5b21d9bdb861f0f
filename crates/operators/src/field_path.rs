//! The paths of a recipe, such as `object.spec.templates[*]` or `item.attributes[example.com/key]`.

use clearance_model::{
    json::at_route,
    route::{Route, Step},
};
use serde_json::Value;

const EACH: &str = "*";

/// The keys of `path`. A key with a dot in it stands in brackets, as findings print it.
pub(crate) fn parse(path: &str) -> Result<Route, String> {
    let (mut route, mut rest) = (Route::default(), path);
    while !rest.is_empty() {
        let (key, after) = match rest.strip_prefix('[') {
            Some(inside) => inside.split_once(']').ok_or_else(|| format!("`{path}` lacks a `]`"))?,
            None => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
        };
        if key.is_empty() || route.0.len() >= 32 {
            return Err(format!("`{path}` is no path of keys"));
        }
        route.0.push(key.parse().ok().filter(|_| rest.starts_with('[')).map_or(key.into(), Step::Index));
        rest = after.strip_prefix('.').unwrap_or(after);
    }
    Ok(route)
}

pub(crate) fn has_each(path: &Route) -> bool {
    path.0.contains(&EACH.into())
}

/// The fields of `object` that `path` names and that exist. `[*]` is every item of a list, or every value of a mapping.
pub(crate) fn matches(object: &Value, path: &Route) -> Vec<Route> {
    let mut found = vec![(Route::default(), object)];
    for step in &path.0 {
        let deeper = found.into_iter().flat_map(|(route, value)| -> Vec<_> {
            match value {
                Value::Array(items) if *step == EACH.into() => {
                    items.iter().enumerate().map(|(index, item)| (route.clone().to(index), item)).collect()
                }
                Value::Object(fields) if *step == EACH.into() => {
                    fields.iter().map(|(key, field)| (route.clone().to(key.as_str()), field)).collect()
                }
                _ => vec![(route.to(step.clone()), at_route(value, std::slice::from_ref(step)))],
            }
        });
        found = deeper.filter(|(_, value)| !value.is_null()).collect();
    }
    found.into_iter().map(|(route, _)| route).collect()
}
