//! The functions that Kyverno adds to JMESPath.

use clearance_cel::{
    notation::{duration, wildcard},
    strings::{edit, regexes, yaml},
    value::{Fallible, Fault, Map, Meter, Val, fail},
};
use clearance_model::image::ImageReference;
use data_encoding::BASE64;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::{arithmetic, versions};

pub(super) fn call<'a>(name: &str, arguments: &[Val<'a>], meter: &Meter) -> Fallible<Val<'a>> {
    use Val::Str as S;
    Ok(match (name, arguments) {
        ("compare", [S(left), S(right)]) => Val::Int((**left).cmp(right) as i64),
        ("equal_fold", [S(left), S(right)]) => (left.to_lowercase() == right.to_lowercase()).into(),
        ("replace", [S(text), S(old), S(new), most]) if let Some(most) = most.as_number() => {
            edit::replace(text, old, new, if most < 0.0 { usize::MAX } else { most as usize }, meter)?
        }
        ("replace_all", [S(text), S(old), S(new)]) => edit::replace(text, old, new, usize::MAX, meter)?,
        ("to_upper", [S(text)]) => Val::text(text.to_uppercase()),
        ("to_lower", [S(text)]) => Val::text(text.to_lowercase()),
        ("trim", [S(text), S(cut)]) => Val::text(text.trim_matches(|c| cut.contains(c))),
        ("trim_prefix", [S(text), S(prefix)]) => Val::text(text.strip_prefix(&**prefix).unwrap_or(text)),
        ("truncate", [S(text), length]) if let Some(length) = length.as_number() => {
            Val::text(text.chars().take(length as usize).collect::<String>())
        }
        ("split", [S(text), S(separator)]) => edit::split(text, separator, usize::MAX, meter)?,
        ("regex_match", [S(pattern), subject]) => {
            let subject = plain(subject)?;
            regexes::for_text(pattern, &subject, meter)?.is_match(&subject).into()
        }
        ("regex_replace_all" | "regex_replace_all_literal", [S(pattern), subject, new]) => {
            let (subject, new) = (plain(subject)?, plain(new)?);
            let regex = regexes::for_text(pattern, &subject, meter)?;
            meter.spend_text((subject.len() + 1).saturating_mul(new.len()))?;
            let new = if name.ends_with("literal") { new.replace('$', "$$") } else { new };
            Val::text(regex.replace_all(&subject, new))
        }
        ("pattern_match", [S(pattern), subject]) => wildcard::matches(pattern, &plain(subject)?).into(),
        ("label_match", [Val::Map(wanted), Val::Map(labels)]) => has_all(wanted, labels, meter)?.into(),
        ("to_boolean", [S(text)]) if let Ok(flag) = text.to_lowercase().parse() => Val::Bool(flag),
        ("add" | "subtract" | "multiply" | "divide" | "modulo", [left, right]) => arithmetic::apply(name, left, right)?,
        ("sum", [Val::List(list)]) if !list.is_empty() => {
            list.to_vec(meter)?[1..].iter().try_fold(list.at(0)?, |sum, item| arithmetic::apply("add", &sum, item))?
        }
        ("round", [number, places])
            if let Some((number, places @ 0.0..)) = number.as_number().zip(places.as_number()) =>
        {
            Val::Float((number * 10_f64.powf(places)).round() / 10_f64.powf(places))
        }
        ("base64_encode", [S(text)]) => Val::text(BASE64.encode(text.as_bytes())),
        ("base64_decode", [S(text)]) if let Ok(bytes) = BASE64.decode(text.as_bytes()) => {
            Val::text(String::from_utf8_lossy(&bytes))
        }
        ("path_canonicalize", [S(path)]) => Val::text(canonical(path)),
        ("semver_compare", [S(version), S(range)]) => versions::is_in_range(version, range)?.into(),
        ("parse_json", [S(text)]) => Val::copy_of(&yaml::parse_json(text, meter)?)?,
        ("parse_yaml", [S(text)]) => Val::copy_of(&yaml::parse(text, meter)?)?,
        ("lookup", [Val::Map(map), S(key)]) => map.get(key)?.unwrap_or(Val::Null),
        ("lookup", [Val::List(list), index])
            if let Some(index) = index.as_number().filter(|index| index.fract() == 0.0) =>
        {
            if (0.0..list.len() as f64).contains(&index) { list.at(index as usize)? } else { Val::Null }
        }
        ("items", [collection @ (Val::Map(_) | Val::List(_)), key @ S(_), value @ S(_)]) => {
            items(collection, key, value, meter)?
        }
        ("object_from_lists", [Val::List(keys), Val::List(values)]) => {
            let (mut entries, mut values) = (Vec::new(), values.iter());
            for key in keys.iter() {
                Map::put(&mut entries, Val::text(plain(&key?)?), values.next().unwrap_or(Ok(Val::Null))?, meter)?;
            }
            Val::map(entries)?
        }
        ("image_normalize", [S(image)]) => Val::text(ImageReference::parse(image).completed("docker.io").reference()),
        _ => return of_time(name, arguments),
    })
}

fn of_time<'a>(name: &str, arguments: &[Val<'a>]) -> Fallible<Val<'a>> {
    let texts: Vec<_> = arguments.iter().map_while(Val::as_str).collect();
    let time =
        |text: &str| text.parse::<Timestamp>().map_err(|_| Fault::Error(format!("cannot parse \"{text}\" as a time")));
    let between = |from, to| {
        let length = time(to)?.as_nanosecond() - time(from)?.as_nanosecond();
        Ok(Val::text(duration::format(length.clamp(i64::MIN.into(), i64::MAX.into()) as i64)))
    };
    match (name, texts.as_slice()) {
        ("time_now" | "time_now_utc", _) | ("time_since", [_, _, ""]) => Err(Fault::needs("the time of the request")),
        ("time_since", ["", from, to]) | ("time_diff", [from, to]) => between(from, to),
        ("time_before", [left, right]) => Ok((time(left)? < time(right)?).into()),
        ("time_after", [left, right]) => Ok((time(left)? > time(right)?).into()),
        ("time_between", [at, from, to]) => Ok((time(from)? < time(at)? && time(at)? < time(to)?).into()),
        ("time_utc", [at]) => Ok(Val::text(time(at)?.strftime("%FT%TZ").to_string())),
        ("time_add", [at, length]) if at.ends_with('Z') => {
            let later = duration::parse(length)
                .and_then(|length| time(at).ok()?.checked_add(SignedDuration::from_nanos(length)).ok());
            later
                .map(|later| Val::text(later.strftime("%FT%TZ").to_string()))
                .ok_or_else(|| Fault::error("invalid time or duration"))
        }
        ("random", _) => Err(Fault::needs("chance, for `random`")),
        ("is_external_url", _) => Err(Fault::needs("the network, for `is_external_url`")),
        _ if name.starts_with("time_") || matches!(name, "x509_decode" | "sha256" | "sha1" | "md5") => {
            Err(Fault::lacks(format_args!("the function `{name}`")))
        }
        _ => fail!("no function `{name}` takes ({})", arguments.iter().map(Val::type_name).join(", ")),
    }
}

fn plain(value: &Val<'_>) -> Fallible<String> {
    match (value, value.as_number()) {
        (Val::Str(text), _) => Ok(text.to_string()),
        (_, Some(number)) => Ok(number.to_string()),
        _ => fail!("Invalid type {}: expected a string or a number", value.type_name()),
    }
}

fn has_all<'a>(wanted: &Map<'a>, labels: &Map<'a>, meter: &Meter) -> Fallible<bool> {
    crate::selector::all(wanted.iter().map(|entry| {
        let (key, value) = entry?;
        labels.find(&key, meter)?.map_or(Ok(false), |found| found.equals(&value, meter))
    }))
}

fn items<'a>(collection: &Val<'a>, key_name: &Val<'a>, value_name: &Val<'a>, meter: &Meter) -> Fallible<Val<'a>> {
    let mut pairs: Vec<_> = match collection {
        Val::Map(map) => map.iter().collect::<Fallible<_>>()?,
        Val::List(list) => (0..).map(Val::Int).zip(list.to_vec(meter)?).collect(),
        _ => Vec::new(),
    };
    meter.spend(pairs.len() * 8)?;
    pairs.sort_by(|(left, _), (right, _)| left.as_str().cmp(&right.as_str()));
    let item = |(key, value)| Val::map(vec![(key_name.clone(), key), (value_name.clone(), value)]);
    Val::list(pairs.into_iter().map(item).collect::<Fallible<_>>()?)
}

/// `path` without `.`, `..` and doubled slashes.
pub(crate) fn canonical(path: &str) -> String {
    let (is_absolute, mut parts) = (path.starts_with('/'), Vec::new());
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            ".." if is_absolute => {}
            _ => parts.push(part),
        }
    }
    match (is_absolute, parts.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() && !path.is_empty() => ".".into(),
        (false, joined) => joined,
    }
}
