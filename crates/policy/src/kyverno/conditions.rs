//! `preconditions` and `deny.conditions`.

use std::cmp::Ordering;

use clearance_cel::{
    notation::{duration, number, quantity::Quantity, wildcard},
    value::{Fallible, List, Meter, Str, Val},
};
use itertools::Itertools;

use super::{leaf, leaf::Leaf, scope::Scope, template::Template};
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

    pub fn is_empty(&self) -> bool {
        self.any.is_none() && self.all.is_empty()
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
                Some(Memberships { any_in, any_out }) if all => !if is_negated { any_in } else { any_out },
                Some(Memberships { any_in, any_out }) => {
                    if is_negated {
                        any_out
                    } else {
                        any_in
                    }
                }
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
fn printed<'a>(value: Val<'a>, meter: &Meter) -> Fallible<Str<'a>> {
    meter.spend(1)?;
    let text = match value {
        Val::Str(text) => return Ok(text),
        Val::Bool(flag) => return Ok(Str::Borrowed(if flag { "true" } else { "false" })),
        Val::List(list) => format!("[{}]", each_printed(&list, meter)?.iter().join(" ")),
        Val::Map(map) => {
            let entry = |(key, value)| Ok(format!("{}:{}", printed(key, meter)?, printed(value, meter)?));
            let entries = map.iter().map(|found| found.and_then(entry)).collect::<Fallible<Vec<_>>>()?;
            format!("map[{}]", entries.iter().sorted().join(" "))
        }
        other => other.as_number().map_or_else(|| "<nil>".into(), number::general),
    };
    Ok(Str::Computed(text.into()))
}

fn each_printed<'a>(list: &List<'a>, meter: &Meter) -> Fallible<Vec<Str<'a>>> {
    let mut texts = Vec::with_capacity(list.len());
    for item in list.iter() {
        texts.push(printed(item?, meter)?);
    }
    Ok(texts)
}

/// Whether any key is in a value, and whether any is not.
struct Memberships {
    any_in: bool,
    any_out: bool,
}

impl Memberships {
    fn of(keys: &[Str<'_>], is_in: impl Fn(&str) -> bool) -> Self {
        let inside = keys.iter().filter(|key| is_in(key)).count();
        Self { any_in: inside > 0, any_out: inside < keys.len() }
    }
}

/// Nothing, if the types of `key` and `value` cannot be compared.
fn memberships<'a>(key: &Val<'a>, value: &Val<'a>, all: bool, meter: &Meter) -> Fallible<Option<Memberships>> {
    let (keys, is_set): (&[_], _) = match key {
        Val::Null | Val::Map(_) => return Ok(None),
        Val::List(list) => (&each_printed(list, meter)?, true),
        one => (&[printed(one.clone(), meter)?], false),
    };
    let values = match value {
        Val::List(list) => each_printed(list, meter)?,
        Val::Str(text) if keys.len() == 1 && (*keys[0] == **text || !is_set && wildcard::matches(text, &keys[0])) => {
            return Ok(Some(Memberships::of(keys, |_| true)));
        }
        Val::Str(text) if leaf::range(text, "-").is_some() => {
            let range = Leaf::new((**text).into());
            return Ok(Some(Memberships::of(keys, |key| range.matches(&Val::borrowed(key)))));
        }
        Val::Str(text) => match serde_json::from_str::<Vec<String>>(text) {
            Ok(items) if !is_set => return Ok(Some(Memberships::of(keys, |key| items.iter().any(|item| item == key)))),
            Ok(items) => items.into_iter().map(|item| Str::Computed(item.into())).collect(),
            Err(_) if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() => return Ok(None),
            Err(_) if !is_set => Vec::new(),
            Err(_) => vec![text.clone()],
        },
        Val::Int(_) | Val::Float(_) | Val::Bool(_) if is_set && !all => vec![printed(value.clone(), meter)?],
        _ => return Ok(None),
    };
    meter.spend(keys.len().saturating_mul(values.len()))?;
    let is_in = |key: &str| values.iter().any(|value| wildcard::matches(value, key) || wildcard::matches(key, value));
    Ok(Some(Memberships::of(keys, is_in)))
}
