//! Values that are given by their paths, as to `helm --set`.

use std::{iter::Peekable, str::Chars};

use serde_json::{Value, json};

/// As in Helm.
const MOST_INDEX: usize = 65_536;
const MOST_KEYS: usize = 30;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PathStep {
    Key(String),
    Index(usize),
}

/// The paths and values of `a.b[0]=1,c={x,y}`. Without `is_typed`, each scalar is a string, as with `--set-string`.
pub(crate) fn parse(written: &str, is_typed: bool) -> Result<Vec<(Vec<PathStep>, Value)>, &'static str> {
    let (mut rest, mut pairs) = (written.chars().peekable(), Vec::new());
    while rest.peek().is_some() {
        pairs.push((path(&mut rest)?, value(&mut rest, is_typed)?));
    }
    Ok(pairs)
}

/// The text up to one of `stops`, and that one. A backslash takes the next letter as it is.
fn until(rest: &mut Peekable<Chars<'_>>, stops: &str) -> (String, Option<char>) {
    let mut text = String::new();
    loop {
        match rest.next() {
            Some('\\') => text.extend(rest.next()),
            Some(letter) if !stops.contains(letter) => text.push(letter),
            stop => return (text, stop),
        }
    }
}

fn path(rest: &mut Peekable<Chars<'_>>) -> Result<Vec<PathStep>, &'static str> {
    let mut steps = Vec::new();
    while steps.len() <= MOST_KEYS {
        let (key, stop) = until(rest, "=[,.");
        steps.extend((!key.is_empty()).then_some(PathStep::Key(key)));
        match stop {
            Some('=') if !steps.is_empty() => return Ok(steps),
            Some('.') => {}
            Some('[') => {
                let index = until(rest, "]").0.parse().ok().filter(|index| *index <= MOST_INDEX);
                steps.push(PathStep::Index(index.ok_or("an index is not a number from 0 to 65536")?));
            }
            _ => return Err("a key has no value; a comma needs a backslash before it"),
        }
    }
    Err("its keys are nested too deep")
}

fn value(rest: &mut Peekable<Chars<'_>>, is_typed: bool) -> Result<Value, &'static str> {
    let scalar = |text: String| match text.to_lowercase().as_str() {
        word @ ("true" | "false") if is_typed => json!(word == "true"),
        "null" if is_typed => Value::Null,
        number if is_typed && (number == "0" || !number.starts_with('0')) => {
            number.parse::<i64>().map_or(json!(text), Into::into)
        }
        _ => json!(text),
    };
    if rest.next_if_eq(&'{').is_none() {
        return Ok(scalar(until(rest, ",").0));
    }
    let mut items = Vec::new();
    loop {
        let (item, stop) = until(rest, ",}");
        items.push(scalar(item));
        if stop.ok_or("a list must end with `}`")? == '}' {
            rest.next_if_eq(&',');
            return Ok(items.into());
        }
    }
}

/// Changes one place of `values`, and leaves the rest of each list and mapping on the way.
pub(crate) fn set(values: &mut Value, path: &[PathStep], value: Value) {
    let place = path.iter().fold(values, |outer, step| match step {
        PathStep::Key(key) => {
            if !outer.is_object() {
                *outer = json!({});
            }
            &mut outer[key]
        }
        PathStep::Index(index) => {
            let mut items = if let Value::Array(items) = outer.take() { items } else { Vec::new() };
            items.resize(items.len().max(index + 1), Value::Null);
            *outer = items.into();
            &mut outer[index]
        }
    });
    *place = value;
}

/// What a flag of `helm template` sets.
pub(super) fn of_flag(flag: &str) -> Vec<(Vec<PathStep>, Value)> {
    let pairs = flag.strip_prefix("--set=").map(|pairs| parse(pairs, true));
    pairs
        .or(flag.strip_prefix("--set-string=").map(|pairs| parse(pairs, false)))
        .and_then(Result::ok)
        .unwrap_or_default()
}

pub(crate) fn at<'v>(values: &'v Value, path: &[PathStep]) -> Option<&'v Value> {
    path.iter().try_fold(values, |outer, step| match step {
        PathStep::Key(key) => outer.get(key),
        PathStep::Index(index) => outer.get(index),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_changes_one_place_and_scalars_get_helms_types() {
        let mut values = json!({"sidecars": [{"name": "a"}, {"name": "b", "image": "old"}]});
        let pairs = parse(r"sidecars[1].image=new\,er,a\.b={1,007,TRUE},c=null", true).unwrap();
        pairs.into_iter().for_each(|(path, value)| set(&mut values, &path, value));
        let sidecars = json!([{"name": "a"}, {"name": "b", "image": "new,er"}]);
        assert_eq!(values, json!({"sidecars": sidecars, "a.b": [1, "007", true], "c": null}));
        assert_eq!(parse("a=1", false).unwrap()[0].1, "1");
        assert!(parse("a=x,y", true).is_err());
    }
}
