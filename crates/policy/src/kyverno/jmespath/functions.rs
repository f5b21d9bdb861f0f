//! The functions of standard JMESPath.

use std::cmp::Ordering;

use clearance_cel::{
    strings::edit,
    value::{Fallible, Map, Meter, Val, fail},
};

use super::extensions;

pub(super) fn call<'a>(name: &str, arguments: &[Val<'a>], meter: &Meter) -> Fallible<Val<'a>> {
    Ok(match (name, arguments) {
        ("length", [Val::Str(text)]) => Val::count(text.chars().count()),
        ("length", [Val::List(list)]) => Val::count(list.len()),
        ("length", [Val::Map(map)]) => Val::count(map.len()),
        ("contains", [Val::Str(text), part]) => part.as_str().is_some_and(|part| text.contains(part)).into(),
        ("contains", [Val::List(list), item]) => list.contains(item, meter)?.into(),
        ("starts_with", [Val::Str(text), Val::Str(start)]) => text.starts_with(&**start).into(),
        ("ends_with", [Val::Str(text), Val::Str(end)]) => text.ends_with(&**end).into(),
        ("keys", [Val::Map(map)]) => meter.spend(map.len()).and_then(|()| Val::list(map.keys().collect()))?,
        ("values", [Val::Map(map)]) => values(map, meter)?,
        ("join", [Val::Str(separator), Val::List(list)]) => edit::join(list, separator, meter)?,
        ("abs", [value]) if let Some(number) = value.as_number() => Val::Float(number.abs()),
        ("ceil", [value]) if let Some(number) = value.as_number() => Val::Float(number.ceil()),
        ("floor", [value]) if let Some(number) = value.as_number() => Val::Float(number.floor()),
        ("avg", [Val::List(list)]) => {
            let Some(sum) = list.to_vec(meter)?.iter().map(Val::as_number).sum::<Option<f64>>() else {
                fail!("Invalid type for `avg`")
            };
            Val::Float(sum / list.len() as f64)
        }
        ("min" | "max" | "sort", [Val::List(list)]) => by_keys(name, list.to_vec(meter)?, list.to_vec(meter)?)?,
        ("reverse", [Val::Str(text)]) => Val::text(text.chars().rev().collect::<String>()),
        ("reverse", [Val::List(list)]) => Val::list(list.to_vec(meter)?.into_iter().rev().collect())?,
        ("merge", [_, ..]) => merged(arguments, meter)?,
        ("not_null", [_, ..]) => arguments.iter().find(|value| !value.is_null()).cloned().unwrap_or(Val::Null),
        ("to_array", [list @ Val::List(_)]) => list.clone(),
        ("to_array", [other]) => Val::list(vec![other.clone()])?,
        ("to_string", [text @ Val::Str(_)]) => text.clone(),
        ("to_string", [other]) => Val::text(other.to_go_json(meter)?),
        ("to_number", [Val::Str(text)]) => text.parse().map_or(Val::Null, Val::Float),
        ("to_number", [other]) => other.as_number().map_or(Val::Null, Val::Float),
        ("type", [value]) => Val::borrowed(match value {
            Val::Null => "null",
            Val::Bool(_) => "boolean",
            Val::Str(_) => "string",
            Val::List(_) => "array",
            Val::Map(_) => "object",
            _ => "number",
        }),
        _ => extensions::call(name, arguments, meter)?,
    })
}

pub(super) fn values<'a>(map: &Map<'a>, meter: &Meter) -> Fallible<Val<'a>> {
    meter.spend(map.len())?;
    Val::list(map.iter().map(|entry| Ok(entry?.1)).collect::<Fallible<_>>()?)
}

fn merged<'a>(maps: &[Val<'a>], meter: &Meter) -> Fallible<Val<'a>> {
    let mut entries = Vec::new();
    for map in maps {
        let Val::Map(map) = map else { fail!("Invalid type for `merge`: expected objects") };
        for entry in map.iter() {
            let (key, value) = entry?;
            Map::put(&mut entries, key, value, meter)?;
        }
    }
    Val::map(entries)
}

/// The least or the greatest of `items`, or all in order, as `name` says. The keys are all numbers or all strings.
pub(super) fn by_keys<'a>(name: &str, keys: Vec<Val<'a>>, items: Vec<Val<'a>>) -> Fallible<Val<'a>> {
    if !keys.iter().all(|key| key.as_number().is_some()) && !keys.iter().all(|key| key.as_str().is_some()) {
        fail!("Invalid type for `{name}`: expected numbers or strings");
    }
    let order = |(left, _): &(Val<'_>, Val<'_>), (right, _): &(Val<'_>, Val<'_>)| {
        let numbers = left.as_number().zip(right.as_number());
        numbers.map_or(Ordering::Equal, |(left, right)| left.total_cmp(&right)).then(left.as_str().cmp(&right.as_str()))
    };
    let mut pairs: Vec<_> = keys.into_iter().zip(items).collect();
    pairs.sort_by(|left, right| if name.starts_with("max") { order(right, left) } else { order(left, right) });
    let mut items = pairs.into_iter().map(|(_, item)| item);
    if name.starts_with("sort") { Val::list(items.collect()) } else { Ok(items.next().unwrap_or(Val::Null)) }
}
