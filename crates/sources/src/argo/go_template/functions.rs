//! The functions of Go, Sprig and Argo CD that ApplicationSets call.

use clearance_manifest::{documents_in, to_yaml};
use clearance_model::json::{entries, items, text};
use itertools::Itertools;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::Fault;
use crate::{digest, json::overlay};

/// No template indents further.
const MOST_SPACES: u64 = 1000;

pub(super) fn is_true(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(value) => *value,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
    }
}

/// As with `%v`.
pub(super) fn printed(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".into(),
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(printed).join(" ")),
        Value::Object(fields) => {
            format!("map[{}]", fields.iter().map(|(key, value)| format!("{key}:{}", printed(value))).sorted().join(" "))
        }
        other => other.to_string(),
    }
}

/// About how many bytes it takes.
pub(super) fn size(value: &Value) -> usize {
    8 + text(value).len() + items(value).iter().chain(entries(value).map(|(_, inner)| inner)).map(size).sum::<usize>()
}

/// As a name in DNS.
pub(crate) fn normalized(text: &str) -> String {
    let plain = text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "-");
    plain[..plain.len().min(253)].trim_matches(['-', '.']).into()
}

pub(super) fn call(name: &str, arguments: &[Value]) -> Result<Value, Fault> {
    if let ("fail", [Value::String(why)]) = (name, arguments) {
        return Err(Fault::Refused(why.clone()));
    }
    // A replacement or a join can give the product of its arguments' sizes.
    let is_small = !["replace", "regexReplaceAll", "join", "indent", "nindent"].contains(&name)
        || arguments.iter().map(size).sorted().rev().take(2).fold(1, usize::saturating_mul) <= 16 * super::MOST_BYTES;
    let strings: Option<Vec<_>> = arguments.iter().map(Value::as_str).collect();
    let found = is_small.then(|| on_values(name, arguments).or_else(|| on_strings(name, &strings?))).flatten();
    found.ok_or_else(|| Fault::Unmodelled(format!("`{name}` with these arguments")))
}

fn sorted(value: &Value) -> Value {
    let mut value = value.clone();
    value.sort_all_objects();
    value
}

fn on_values(name: &str, arguments: &[Value]) -> Option<Value> {
    let order = |one: &Value, other: &Value| match (one, other) {
        (Value::String(one), Value::String(other)) => Some(one.cmp(other)),
        _ => one.as_f64()?.partial_cmp(&other.as_f64()?),
    };
    let integer = |value: &Value| value.as_i64().or_else(|| text(value).parse().ok()).unwrap_or_default();
    let present = || arguments.iter().filter(|one| !one.is_null()).map(printed);
    Some(match (name, arguments) {
        ("and" | "or", [.., last]) => last.clone(),
        ("not" | "empty", [value]) => json!(!is_true(value)),
        ("eq", [one, others @ ..]) => json!(others.contains(one)),
        ("ne", [one, other]) => json!(one != other),
        ("lt", [one, other]) => json!(order(one, other)?.is_lt()),
        ("le", [one, other]) => json!(order(one, other)?.is_le()),
        ("gt", [one, other]) => json!(order(one, other)?.is_gt()),
        ("ge", [one, other]) => json!(order(one, other)?.is_ge()),
        ("len", [value]) => json!(text(value).len() + items(value).len() + entries(value).count()),
        ("index", [start, keys @ ..]) => {
            let step = |outer: &'_ Value, key: &Value| match key.as_u64() {
                Some(at) => outer.get(usize::try_from(at).ok()?).cloned(),

                None => Some(outer.as_object()?.get(key.as_str()?).cloned().unwrap_or_default()),
            };
            keys.iter().try_fold(start.clone(), |outer, key| step(&outer, key))?
        }
        ("default", [fallback, rest @ ..]) => rest.first().filter(|value| is_true(value)).unwrap_or(fallback).clone(),
        ("coalesce", _) => arguments.iter().find(|value| is_true(value)).cloned().unwrap_or_default(),
        ("ternary", [yes, no, Value::Bool(holds)]) => if *holds { yes } else { no }.clone(),
        ("dig", [keys @ .., fallback, start]) => {
            keys.iter().try_fold(start, |outer, key| outer.get(text(key))).unwrap_or(fallback).clone()
        }
        ("get", [Value::Object(fields), key]) => fields.get(text(key)).cloned().unwrap_or(json!("")),
        ("hasKey", [Value::Object(fields), key]) => json!(fields.contains_key(text(key))),
        ("keys", _) => arguments.iter().flat_map(entries).map(|(key, _)| key.as_str()).collect(),
        ("list", _) => arguments.into(),
        ("dict", _) => {
            Value::Object(arguments.iter().tuples().map(|(key, value)| (printed(key), value.clone())).collect())
        }
        ("merge" | "mergeOverwrite", _) => {
            let (mut all, mut layers) = (json!({}), arguments.iter().collect_vec());
            (name == "merge").then(|| layers.reverse());
            layers.into_iter().filter(|layer| layer.is_object()).for_each(|layer| overlay(&mut all, layer));
            all
        }
        ("first", [Value::Array(list)]) => list.first().cloned().unwrap_or_default(),
        ("last", [Value::Array(list)]) => list.last().cloned().unwrap_or_default(),
        ("rest", [Value::Array(list)]) => list.get(1..).unwrap_or_default().into(),
        ("slice", [Value::Array(list), start, end @ ..]) => list
            .get(
                integer(start).try_into().ok()?
                    ..end.first().map_or(Some(list.len()), |end| integer(end).try_into().ok())?,
            )?
            .into(),
        ("has", [item, list]) => json!(items(list).contains(item)),
        ("join", [Value::String(sign), Value::Array(list)]) => json!(list.iter().map(printed).join(sign)),
        ("sortAlpha", [Value::Array(list)]) => list.iter().map(printed).sorted().collect(),
        ("toString" | "print", [value]) => json!(printed(value)),
        ("cat", _) => json!(present().join(" ")),
        ("quote", _) => json!(present().map(|one| json!(one).to_string()).join(" ")),
        ("squote", _) => json!(present().map(|one| format!("'{one}'")).join(" ")),
        ("printf", [Value::String(format), values @ ..]) => json!(formatted(format, values)?),
        ("int" | "int64" | "atoi", [value]) => json!(integer(value)),
        ("add", _) => json!(arguments.iter().map(integer).fold(0, i64::wrapping_add)),
        ("sub", [one, other]) => json!(integer(one).wrapping_sub(integer(other))),
        ("toJson" | "toRawJson" | "mustToJson", [value]) => json!(sorted(value).to_string()),
        ("toYaml", [value]) => json!(to_yaml(&sorted(value)).trim_end()),
        ("indent" | "nindent", [count, Value::String(text)]) => {
            let line = format!("\n{}", " ".repeat(count.as_u64().filter(|count| *count <= MOST_SPACES)? as usize));
            json!(format!("{}{}", &line[usize::from(name == "indent")..], text.replace('\n', &line)))
        }
        ("trunc", [count, Value::String(text)]) => match usize::try_from(count.as_i64()?) {
            Ok(count) => json!(text.get(..count.min(text.len()))?),
            Err(_) => json!(text.get(text.len().saturating_add_signed(count.as_i64()? as isize)..)?),
        },
        ("substr", [start, end, Value::String(text)]) => {
            json!(text.get(
                integer(start).max(0) as usize
                    ..usize::try_from(integer(end)).map_or(text.len(), |end| end.min(text.len()))
            )?)
        }
        ("slugify", [settings @ .., Value::String(text)]) => {
            let most = settings.first().map_or(Some(50), |most| usize::try_from(most.as_u64()?).ok())?;
            let slug = normalized(text).split(['-', '.']).filter(|word| !word.is_empty()).join("-");
            let cut = &slug[..slug.len().min(most)];
            let splits_word =
                slug.len() > most && !slug[most..].starts_with('-') && settings.get(1) != Some(&json!(false));
            json!(cut.rsplit_once('-').filter(|_| splits_word).map_or(cut, |(words, _)| words).trim_end_matches('-'))
        }
        _ => return None,
    })
}

fn on_strings(name: &str, arguments: &[&str]) -> Option<Value> {
    let text: String = match (name, arguments) {
        ("contains", [part, text]) => return Some(json!(text.contains(part))),
        ("hasPrefix", [part, text]) => return Some(json!(text.starts_with(part))),
        ("hasSuffix", [part, text]) => return Some(json!(text.ends_with(part))),
        ("regexMatch", [pattern, text]) => return Some(json!(Regex::new(pattern).ok()?.is_match(text))),
        ("splitList", [sign, text]) => return Some(text.split(sign).collect()),
        ("split", [sign, text]) => {
            return Some(text.split(sign).enumerate().map(|(at, part)| (format!("_{at}"), part)).collect());
        }
        ("fromYaml" | "fromYamlArray" | "fromJson", [text]) => return documents_in(text).into_iter().next(),
        ("print", _) => arguments.concat(),
        ("lower", [text]) => text.to_lowercase(),
        ("upper", [text]) => text.to_uppercase(),
        ("normalize", [text]) => normalized(text),
        ("trim", [text]) => text.trim().into(),
        ("trimAll", [signs, text]) => text.trim_matches(|c| signs.contains(c)).into(),
        ("trimPrefix", [part, text]) => text.strip_prefix(part).unwrap_or(text).into(),
        ("trimSuffix", [part, text]) => text.strip_suffix(part).unwrap_or(text).into(),
        ("replace", [old, new, text]) => text.replace(old, new),
        ("base", [path]) => path.trim_end_matches('/').rsplit('/').next()?.into(),
        ("dir", [path]) => path.rsplit_once('/').map_or(".", |(folder, _)| folder).into(),
        ("ext", [path]) => {
            path.rfind(['.', '/']).map(|at| &path[at..]).filter(|end| end.starts_with('.')).unwrap_or_default().into()
        }
        ("regexFind", [pattern, text]) => {
            Regex::new(pattern).ok()?.find(text).map_or("", |found| found.as_str()).into()
        }
        ("regexReplaceAll", [pattern, text, new]) => Regex::new(pattern).ok()?.replace_all(text, *new).into(),
        ("b64enc", [text]) => data_encoding::BASE64.encode(text.as_bytes()),
        ("b64dec", [text]) => String::from_utf8(data_encoding::BASE64.decode(text.as_bytes()).ok()?).ok()?,
        ("sha256sum", [text]) => digest::of_bytes(text.as_bytes()),
        _ => return None,
    };
    Some(text.into())
}

fn formatted(format: &str, values: &[Value]) -> Option<String> {
    let (mut letters, mut values, mut done) = (format.chars(), values.iter(), String::new());
    while let Some(letter) = letters.next() {
        match if letter == '%' { (letters.next()?, true) } else { (letter, false) } {
            (letter, false) | (letter @ '%', _) => done.push(letter),
            ('v', _) => done += &printed(values.next()?),
            ('s', _) => done += values.next()?.as_str()?,
            ('d', _) => done += &values.next()?.as_i64()?.to_string(),
            ('q', _) => done += &json!(values.next()?.as_str()?).to_string(),
            _ => return None,
        }
    }
    Some(done)
}
