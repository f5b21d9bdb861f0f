//! Operators and built-in functions. One that fails is undefined, as in Gatekeeper.

use std::{cmp::Ordering, sync::LazyLock};

use clearance_cel::{
    strings::{regexes, yaml},
    value::{Fallible, Fault, Meter},
};
use itertools::Itertools;
use regorus::{
    Value,
    unstable::{ArithOp, BUILTINS, BinOp, BoolOp, BuiltinFcn, Expr, Parser, Ref, Source},
};

use super::{
    format,
    numbers::{calculate, fold, to_number},
    values::{self, Collection, ITEM_STEPS, equal, order, weigh},
};
use crate::inventory::converted;

pub(super) const MOST_ARGUMENTS: usize = 4;

/// The functions whose answer is not in the facts, and what they need.
const BEYOND_REACH: [(&str, &str); 6] = [
    ("external_data", "an external data provider"),
    ("http.send", "the network"),
    ("net.lookup_ip_addr", "the network"),
    ("rand.intn", "chance"),
    ("time.now_ns", "the time of the request"),
    ("uuid.rfc4122", "chance"),
];

type Own = fn(&[&Value], &Meter) -> Fallible<Option<Value>>;
/// The most bytes that a function may make, from its arguments and their sizes.
type Estimate = fn(&[&Value], &[usize]) -> usize;

#[derive(Clone, Copy)]
pub(super) enum Function {
    Own(Own),
    Library(BuiltinFcn, Estimate),
}

impl Function {
    /// The function, and how many arguments it takes.
    pub fn named(name: &str) -> Fallible<(Self, usize)> {
        if let Some((_, what)) = BEYOND_REACH.iter().find(|(own, _)| *own == name) {
            return Err(Fault::needs(format_args!("{what}, for `{name}`")));
        }
        let of_library = || {
            let function = *BUILTINS.get(name).filter(|(_, count)| usize::from(*count) <= MOST_ARGUMENTS)?;
            Some((Self::Library(function, estimate(name)), function.1.into()))
        };
        let found = own(name).map(|(function, count)| (Self::Own(function), count)).or_else(of_library);
        found.ok_or_else(|| Fault::lacks(format_args!("the Rego function `{name}`")))
    }

    pub fn call(self, arguments: &[&Value], meter: &Meter) -> Fallible<Option<Value>> {
        match self {
            Self::Own(function) => function(arguments, meter),
            Self::Library(function, estimate) => {
                let mut sizes = [0; MOST_ARGUMENTS];
                for (size, argument) in sizes.iter_mut().zip(arguments) {
                    *size = weigh(argument, meter)?;
                }
                meter.spend_text(estimate(arguments, &sizes))?;
                Ok(in_library(function, &arguments.iter().copied().cloned().collect::<Vec<_>>()))
            }
        }
    }

    pub fn comparison(operator: &BoolOp) -> Self {
        fn holds(arguments: &[&Value], meter: &Meter, test: fn(Ordering) -> bool) -> Fallible<Option<Value>> {
            Ok(Some(test(order(arguments[0], arguments[1], meter)?).into()))
        }
        Self::Own(match operator {
            BoolOp::Eq => |both, meter| Ok(Some(equal(both[0], both[1], meter)?.into())),
            BoolOp::Ne => |both, meter| Ok(Some((!equal(both[0], both[1], meter)?).into())),
            BoolOp::Lt => |both, meter| holds(both, meter, Ordering::is_lt),
            BoolOp::Le => |both, meter| holds(both, meter, Ordering::is_le),
            BoolOp::Gt => |both, meter| holds(both, meter, Ordering::is_gt),
            BoolOp::Ge => |both, meter| holds(both, meter, Ordering::is_ge),
        })
    }

    pub fn arithmetic(operator: &ArithOp) -> Self {
        Self::Own(match operator {
            ArithOp::Add => |both, meter| calculate(ArithOp::Add, both, meter),
            ArithOp::Sub => |both, meter| match both[0] {
                Value::Set(_) => on_sets(both, meter, |one, other| one.difference(other).into()),
                _ => calculate(ArithOp::Sub, both, meter),
            },
            ArithOp::Mul => |both, meter| calculate(ArithOp::Mul, both, meter),
            ArithOp::Div => |both, meter| calculate(ArithOp::Div, both, meter),
            ArithOp::Mod => |both, meter| calculate(ArithOp::Mod, both, meter),
        })
    }

    pub fn of_sets(operator: &BinOp) -> Self {
        Self::Own(match operator {
            BinOp::Union => |both, meter| on_sets(both, meter, |one, other| one.union(other).into()),
            BinOp::Intersection => |both, meter| on_sets(both, meter, |one, other| one.intersection(other).into()),
        })
    }

    /// `in`. Its arguments are the collection and the value, and then the key if there is one.
    pub const MEMBER: Self = Self::Own(|arguments, meter| {
        let is_wanted = |item: &Value| meter.spend(1).and_then(|()| equal(item, arguments[1], meter));
        let any = |items: &mut dyn Iterator<Item = &Value>| {
            items.map(is_wanted).find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))
        };
        let is_member = match *arguments {
            [all, _, key] | [all @ Value::Set(_), key] => any(&mut values::field(all, key, meter)?.into_iter())?,
            [Value::Array(items), _] => any(&mut items.iter())?,
            [Value::Object(map), _] => any(&mut map.values())?,
            _ => false,
        };
        Ok(Some(is_member.into()))
    });
}

/// Those that the library lacks or does otherwise than OPA, and those that templates call most.
fn own(name: &str) -> Option<(Own, usize)> {
    fn on_texts(both: &[&Value], meter: &Meter, test: fn(&str, &str) -> bool) -> Fallible<Option<Value>> {
        let [Value::String(one), Value::String(other)] = both else { return Ok(None) };
        meter.spend(one.len() / 64).map(|()| Some(test(one, other).into()))
    }
    fn of_flags(all: &Value, meter: &Meter, test: fn(usize, usize) -> bool) -> Fallible<Option<Value>> {
        let is_true = |item: &&Value| matches!(item, Value::Bool(true));
        Ok(items(all, meter)?.map(|items| test(items.iter().copied().filter(is_true).count(), items.len()).into()))
    }
    fn cast(all: &Value, collection: Collection, meter: &Meter) -> Fallible<Option<Value>> {
        items(all, meter)?.map(|items| values::literal(collection, items.into_iter(), meter)).transpose()
    }
    let of_one: Option<Own> = match name {
        "count" => Some(|one, meter| match one[0] {
            Value::String(text) => meter.spend(text.len() / 64).map(|()| Some(text.chars().count().into())),
            other => Ok(values::length(other).map(Value::from)),
        }),
        "is_number" => Some(|one, _| Ok(Some(matches!(one[0], Value::Number(_)).into()))),
        "is_string" => Some(|one, _| Ok(Some(matches!(one[0], Value::String(_)).into()))),
        "is_array" => Some(|one, _| Ok(Some(matches!(one[0], Value::Array(_)).into()))),
        "is_object" => Some(|one, _| Ok(Some(matches!(one[0], Value::Object(_)).into()))),
        "all" => Some(|one, meter| of_flags(one[0], meter, |holding, all| holding == all)),
        "any" => Some(|one, meter| of_flags(one[0], meter, |holding, _| holding > 0)),
        "cast_array" => Some(|one, meter| cast(one[0], Collection::Array, meter)),
        "cast_set" => Some(|one, meter| cast(one[0], Collection::Set, meter)),
        "sum" => Some(|one, meter| fold(items(one[0], meter)?, ArithOp::Add, 0, meter)),
        "product" => Some(|one, meter| fold(items(one[0], meter)?, ArithOp::Mul, 1, meter)),
        "to_number" => Some(|one, meter| meter.spend(weigh(one[0], meter)? / 8).map(|()| to_number(one[0]))),
        "lower" => Some(|one, meter| by_letter(one[0], meter, |letter| letter.to_lowercase().next())),
        "upper" => Some(|one, meter| by_letter(one[0], meter, |letter| letter.to_uppercase().exactly_one().ok())),
        "yaml.is_valid" => Some(|one, meter| Ok(Some(from_yaml(one[0], meter)?.is_some().into()))),
        "yaml.unmarshal" => Some(|one, meter| from_yaml(one[0], meter)),
        "yaml.marshal" => Some(|one, meter| {
            meter.spend(weigh(one[0], meter)?)?;
            Ok(serde_json::to_value(one[0]).ok().map(|value| clearance_manifest::to_yaml(&value).into()))
        }),
        _ => None,
    };
    let of_two: Option<Own> = match name {
        "startswith" => Some(|both, meter| on_texts(both, meter, |text, start| text.starts_with(start))),
        "endswith" => Some(|both, meter| on_texts(both, meter, |text, end| text.ends_with(end))),
        "contains" => Some(|both, meter| on_texts(both, meter, |text, part| text.contains(part))),
        "set_diff" => Some(|both, meter| on_sets(both, meter, |one, other| one.difference(other).into())),
        "sprintf" => Some(sprintf),
        // By RE2's syntax, which the library's own does not follow.
        "regex.match" | "re_match" => Some(|both, meter| {
            let [Value::String(pattern), Value::String(text)] = both else { return Ok(None) };
            Ok(Fault::overlook(regexes::for_text(pattern, text, meter))?.map(|regex| regex.is_match(text).into()))
        }),
        _ => None,
    };
    of_one.map(|function| (function, 1)).or(of_two.map(|function| (function, 2)))
}

/// Go changes the case of each letter by itself, and never into several.
fn by_letter(text: &Value, meter: &Meter, change: fn(char) -> Option<char>) -> Fallible<Option<Value>> {
    let Value::String(text) = text else { return Ok(None) };
    meter.spend_text(text.len())?;
    Ok(Some(text.chars().map(|letter| change(letter).unwrap_or(letter)).collect::<String>().into()))
}

fn items<'v>(all: &'v Value, meter: &Meter) -> Fallible<Option<Vec<&'v Value>>> {
    meter.spend(values::length(all).unwrap_or(0))?;
    Ok(match all {
        Value::Array(items) => Some(items.iter().collect()),
        Value::Set(items) => Some(items.iter().collect()),
        _ => None,
    })
}

/// OPA reads YAML as the API server does.
fn from_yaml(text: &Value, meter: &Meter) -> Fallible<Option<Value>> {
    let Value::String(text) = text else { return Ok(None) };
    meter.spend(text.len())?;
    Ok(Fault::overlook(yaml::parse(text, meter))?.map(|value| converted(&value).value))
}

fn on_sets(
    both: &[&Value],
    meter: &Meter,
    combine: fn(&regorus::value::Set, &regorus::value::Set) -> Value,
) -> Fallible<Option<Value>> {
    let [Value::Set(one), Value::Set(other)] = both else { return Ok(None) };
    both.iter().try_for_each(|set| weigh(set, meter).map(drop))?;
    meter.spend((one.len() + other.len()) * ITEM_STEPS).map(|()| Some(combine(one, other)))
}

fn sprintf(both: &[&Value], meter: &Meter) -> Fallible<Option<Value>> {
    static FUNCTION: LazyLock<Option<BuiltinFcn>> = LazyLock::new(|| BUILTINS.get("sprintf").copied());
    let ([Value::String(text), Value::Array(_)], Some(function)) = (both, *FUNCTION) else { return Ok(None) };
    // A number in the format may be a width, and a verb may name any argument.
    let clauses = text.split('%').skip(1).map(|clause| clause.split(char::is_alphabetic).next().unwrap_or_default());
    let widths =
        clauses.flat_map(|clause| clause.split(|c: char| !c.is_ascii_digit())).filter(|digits| !digits.is_empty());
    let size = weigh(both[1], meter)?.saturating_mul(1 + text.matches("%[").count());
    meter.spend_text(
        widths.fold(size + text.len(), |sum, digits| sum.saturating_add(digits.parse().unwrap_or(usize::MAX))),
    )?;
    let arguments = [both[0].clone(), both[1].clone()];
    Ok(in_library(function, &arguments).or_else(|| in_library(function, &format::plain(&arguments)?)))
}

fn in_library((function, _): BuiltinFcn, arguments: &[Value]) -> Option<Value> {
    // A function wants the expressions of its arguments, for its errors alone.
    static WRITTEN: LazyLock<Vec<Ref<Expr>>> = LazyLock::new(|| {
        let source = Source::from_contents("rego".into(), "0".into());
        let parsed = source.and_then(|source| Parser::new(&source)?.parse_expr());
        parsed.map(|stand_in| vec![Ref::new(stand_in); MOST_ARGUMENTS]).unwrap_or_default()
    });
    let result = function(WRITTEN.first()?.span(), &WRITTEN[..arguments.len()], arguments, false);
    result.ok().filter(|value| !matches!(value, Value::Undefined))
}

fn estimate(name: &str) -> Estimate {
    const ITEM: usize = size_of::<Value>();
    fn number(value: &Value) -> f64 {
        if let Value::Number(number) = value { number.as_f64().unwrap_or(f64::MAX) } else { 0.0 }
    }
    match name {
        "bits.lsh" => |both, _| number(both[1]) as usize,
        "numbers.range" | "numbers.range_step" => {
            |ends, _| ((number(ends[1]) - number(ends[0])).abs() as usize).saturating_mul(ITEM)
        }
        "split" | "regex.split" | "regex.find_n" | "indexof_n" | "json.unmarshal" => {
            |_, sizes| sizes.iter().sum::<usize>() * ITEM
        }
        // These may repeat one argument for each part of another.
        "concat" | "json.marshal_with_options" | "regex.replace" | "replace" | "strings.replace_n" => |_, sizes| {
            let mut sizes = sizes.to_vec();
            sizes.sort_unstable();
            sizes.iter().rev().take(2).fold(1, |product, size| product.saturating_mul(*size))
        },
        _ => |_, sizes| sizes.iter().sum::<usize>() * 3,
    }
}
