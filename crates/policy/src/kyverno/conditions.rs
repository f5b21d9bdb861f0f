//! `preconditions` and `deny.conditions`.

use std::{borrow::Cow, cmp::Ordering};

use clearance_cel::{
    notation::{duration, number, quantity::Quantity, wildcard},
    value::{Fallible, Meter, Val},
};
use itertools::Itertools;

use super::{leaf, scope::Scope, template::Template};
use crate::field::{Compiled, PolicyField};

#[derive(Default)]
pub(super) struct Conditions {
    any: Option<Vec<Condition>>,
    all: Vec<Condition>,
}

pub(super) struct Condition {
    key: Template,
    operator: Operator,
    value: Template,
    pub message: Template,
}

#[derive(Clone, Copy)]
enum Operator {
    Equals {
        is_negated: bool,
    },
    /// Whether `all` keys or any are to be in the value, or not in it.
    In {
        all: bool,
        is_negated: bool,
    },
    Order(fn(Ordering) -> bool),
}

impl Conditions {
    pub fn compile(field: &PolicyField<'_>) -> Compiled<Self> {
        if field.value.is_array() {
            return Ok(Self { any: None, all: field.each(Condition::compile)? });
        }
        let any = field.find("any").map(|any| any.each(Condition::compile)).transpose()?;
        Ok(Self { any, all: field.get("all").each(Condition::compile)? })
    }

    pub fn hold<'a>(&'a self, scope: &mut Scope<'a>) -> Fallible<bool> {
        Ok(self.holding(scope)?.is_some())
    }

    /// The conditions that made these hold, if they do. All are evaluated in order, since each may be an error.
    pub fn holding<'a>(
        &'a self,
        scope: &mut Scope<'a>,
    ) -> Fallible<Option<impl Iterator<Item = &'a Condition> + use<'a>>> {
        let mut chosen = None;
        for condition in self.any.iter().flatten() {
            if condition.holds(scope)? {
                chosen = Some(condition);
                break;
            }
        }
        for condition in &self.all {
            if !condition.holds(scope)? {
                return Ok(None);
            }
        }
        Ok((self.any.is_none() || chosen.is_some()).then(|| chosen.into_iter().chain(&self.all)))
    }
}

impl Condition {
    fn compile(field: PolicyField<'_>) -> Compiled<Self> {
        let operator = match field.text("operator").to_ascii_lowercase().trim_start_matches("duration") {
            "equal" | "equals" => Operator::Equals { is_negated: false },
            "notequal" | "notequals" => Operator::Equals { is_negated: true },
            "anyin" => Operator::In { all: false, is_negated: false },
            "allin" | "in" => Operator::In { all: true, is_negated: false },
            "anynotin" | "notin" => Operator::In { all: false, is_negated: true },
            "allnotin" => Operator::In { all: true, is_negated: true },
            "greaterthan" => Operator::Order(Ordering::is_gt),
            "greaterthanorequals" => Operator::Order(Ordering::is_ge),
            "lessthan" => Operator::Order(Ordering::is_lt),
            "lessthanorequals" => Operator::Order(Ordering::is_le),
            _ => return Err(field.get("operator").invalid("not an operator of Kyverno")),
        };
        let template = |key| Template::compile(&field.get(key));
        Ok(Self {
            key: template("key")?,
            operator,
            value: template("value")?,
            message: Template::of(field.get("message").value, "@"),
        })
    }

    fn holds<'a>(&'a self, scope: &mut Scope<'a>) -> Fallible<bool> {
        let (key, value) = (self.key.fill(&mut scope.search())?, self.value.fill(&mut scope.search())?);
        Ok(match self.operator {
            Operator::Equals { is_negated } => {
                equality(&key, &value, scope.meter)?.is_some_and(|equal| equal != is_negated)
            }
            Operator::In { all, is_negated } => match memberships(&key, &value, all, scope.meter)? {
                Some(found) if all => found.iter().all(|is_in| *is_in != is_negated),
                Some(found) => found.iter().any(|is_in| *is_in != is_negated),
                None => false,
            },
            Operator::Order(is_wanted) => order(&key, &value).is_some_and(is_wanted),
        })
    }
}

/// Both as durations, if one is written as one and the other is too, or is a number of seconds.
fn durations(key: &Val<'_>, value: &Val<'_>) -> Option<(i64, i64)> {
    let written = |value: &Val<'_>| value.as_str().filter(|text| *text != "0").and_then(duration::parse);
    let seconds = |value: &Val<'_>| value.as_number().map(|seconds| (seconds as i64).saturating_mul(duration::SECOND));
    written(key).or(written(value))?;
    written(key).or(seconds(key)).zip(written(value).or(seconds(value)))
}

/// Nothing, where Kyverno finds them neither equal nor unequal.
fn equality<'a>(key: &Val<'a>, value: &Val<'a>, meter: &Meter) -> Fallible<Option<bool>> {
    Ok(match (key, value) {
        (Val::Null, _) => None,
        (Val::Str(_), _) if let Some((key, value)) = durations(key, value) => Some(key == value),
        (Val::Str(key), Val::Str(value)) => match Quantity::parse(key) {
            Some(_) if value.is_empty() => Some(false),
            Some(size) => Quantity::parse(value).map(|other| size == other),
            None => Some(wildcard::matches(value, key)),
        },
        (Val::Int(_) | Val::Float(_), Val::Str(text)) => Some(key.as_number() == text.parse().ok()),
        _ => Some(key.equals(value, meter)?),
    })
}

fn order(key: &Val<'_>, value: &Val<'_>) -> Option<Ordering> {
    let texts = key.as_str().zip(value.as_str());
    let number = |value: &Val<'_>| value.as_number().or_else(|| value.as_str()?.parse().ok());
    let version = |text| semver::Version::parse(text).ok();
    (durations(key, value).map(|(key, value)| key.cmp(&value)))
        .or_else(|| {
            texts.and_then(|(key, value)| Some(Quantity::parse(key)?.nanos().cmp(&Quantity::parse(value)?.nanos())))
        })
        .or_else(|| number(key)?.partial_cmp(&number(value)?))
        .or_else(|| texts.and_then(|(key, value)| Some(version(key)?.cmp_precedence(&version(value)?))))
}

/// A value as Go prints it.
fn printed<'v>(value: &'v Val<'_>, meter: &Meter) -> Fallible<Cow<'v, str>> {
    let inner = |value: Val<'_>| printed(&value, meter).map(Cow::into_owned);
    meter.spend(1)?;
    Ok(match value {
        Val::Str(text) => (**text).into(),
        Val::Bool(flag) => (if *flag { "true" } else { "false" }).into(),
        Val::List(list) => {
            format!("[{}]", list.iter().map(|item| inner(item?)).collect::<Fallible<Vec<_>>>()?.join(" ")).into()
        }
        Val::Map(map) => {
            let entries =
                map.iter().map(|entry| entry.and_then(|(key, value)| Ok(format!("{}:{}", inner(key)?, inner(value)?))));
            format!("map[{}]", entries.collect::<Fallible<Vec<_>>>()?.iter().sorted().join(" ")).into()
        }
        other => other.as_number().map_or("<nil>".into(), |number| number::general(number).into()),
    })
}

/// For each key, whether it is in `value`. Nothing, if their types cannot be compared.
fn memberships<'a>(key: &Val<'a>, value: &Val<'a>, all: bool, meter: &Meter) -> Fallible<Option<Vec<bool>>> {
    let (keys, is_set) = match key {
        Val::Null | Val::Map(_) => return Ok(None),
        Val::List(list) => (list.to_vec(meter)?, true),
        one => (vec![one.clone()], false),
    };
    let keys = keys.iter().map(|key| printed(key, meter)).collect::<Fallible<Vec<_>>>()?;
    let values = match value {
        Val::List(list) => list.to_vec(meter)?,
        Val::Str(text) if keys.len() == 1 && (keys[0] == **text || !is_set && wildcard::matches(text, &keys[0])) => {
            return Ok(Some(vec![true]));
        }
        Val::Str(text) if leaf::range(text, "-").is_some() => {
            return Ok(Some(keys.iter().map(|key| leaf::matches_text(text, &Val::borrowed(key))).collect()));
        }
        Val::Str(text) => match serde_json::from_str::<Vec<String>>(text) {
            Ok(items) if !is_set => return Ok(Some(vec![items.iter().any(|item| *item == keys[0])])),
            Ok(items) => items.iter().map(Val::text).collect(),
            Err(_) if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => return Ok(None),
            Err(_) if !is_set => Vec::new(),
            Err(_) => vec![value.clone()],
        },
        Val::Int(_) | Val::Float(_) | Val::Bool(_) if is_set && !all => vec![value.clone()],
        _ => return Ok(None),
    };
    let values = values.iter().map(|value| printed(value, meter)).collect::<Fallible<Vec<_>>>()?;
    meter.spend(keys.len().saturating_mul(values.len()))?;
    let is_in = |key: &str| values.iter().any(|value| wildcard::matches(value, key) || wildcard::matches(key, value));
    Ok(Some(keys.iter().map(|key| is_in(key)).collect()))
}
