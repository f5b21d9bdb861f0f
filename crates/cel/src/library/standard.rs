//! CEL's own operators, conversions and optional values.

use cel::common::ast::operators as op;

use super::signature::{Context, Function, global, list, member, text};
use crate::{
    cost::Cost,
    notation::{duration, number},
    operators,
    operators::{compare, no_overload},
    value::{Fallible, Fault, Opaque, Val, fail},
};

pub(super) const FUNCTIONS: &[Function] = &[
    global(op::EQUALS, 2, |a, c| Ok(a[0].equals(&a[1], c.meter)?.into())).costs(Cost::Comparison),
    global(op::NOT_EQUALS, 2, |a, c| Ok((!a[0].equals(&a[1], c.meter)?).into())).costs(Cost::Comparison),
    global(op::LESS, 2, |a, _| Ok(compare(&a[0], &a[1])?.is_lt().into())),
    global(op::LESS_EQUALS, 2, |a, _| Ok(compare(&a[0], &a[1])?.is_le().into())),
    global(op::GREATER, 2, |a, _| Ok(compare(&a[0], &a[1])?.is_gt().into())),
    global(op::GREATER_EQUALS, 2, |a, _| Ok(compare(&a[0], &a[1])?.is_ge().into())),
    global(op::ADD, 2, |a, c| operators::add(&a[0], &a[1], c.meter)).costs(Cost::Concatenation),
    global(op::SUBSTRACT, 2, |a, _| operators::subtract(&a[0], &a[1])),
    global(op::MULTIPLY, 2, |a, _| operators::multiply(&a[0], &a[1])),
    global(op::DIVIDE, 2, |a, _| operators::divide(&a[0], &a[1])),
    global(op::MODULO, 2, |a, _| operators::remainder(&a[0], &a[1])),
    global(op::NEGATE, 1, |a, _| operators::negate(&a[0])),
    global(op::LOGICAL_NOT, 1, |a, _| if let Val::Bool(flag) = a[0] { Ok((!flag).into()) } else { Err(no_overload()) }),
    global(op::IN, 2, is_in).costs(Cost::Membership),
    global("size", 1, size),
    member("size", 1, size),
    global("dyn", 1, |a, _| Ok(a[0].clone())),
    global("type", 1, |a, _| Ok(Opaque::Type(a[0].type_name()).into())),
    global("int", 1, |a, _| to_whole(&a[0]).map(Val::Int)),
    global("uint", 1, to_unsigned),
    global("double", 1, to_double),
    global("bool", 1, to_bool),
    global("string", 1, |a, _| if a[0].as_str().is_some() { Ok(a[0].clone()) } else { to_text(&a[0]).map(Val::text) }),
    global("bytes", 1, to_bytes).costs(Cost::Scan),
    global("optional.of", 1, |a, _| Ok(Val::optional(Some(a[0].clone())))).since(28),
    global("optional.ofNonZeroValue", 1, |a, _| Ok(Val::optional((!is_zero(&a[0])).then(|| a[0].clone())))).since(28),
    global("optional.none", 0, |_, _| Ok(Val::Optional(None))).since(28),
    global("optional.unwrap", 1, unwrap_all).since(28),
    member("unwrapOpt", 1, unwrap_all).since(28),
    member("hasValue", 1, |a, _| Ok(content(&a[0])?.is_some().into())).since(28),
    member("value", 1, |a, _| content(&a[0])?.ok_or_else(|| Fault::error("optional.none() dereference"))).since(28),
];

fn is_in<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    Ok(Val::Bool(match arguments {
        [item, Val::List(list)] => list.contains(item, context.meter)?,
        [key, Val::Map(map)] => map.find(key, context.meter)?.is_some(),
        _ => return Err(no_overload()),
    }))
}

fn size<'a>(arguments: &[Val<'a>], _: Context<'a>) -> Fallible<Val<'a>> {
    Ok(Val::count(match (&arguments[0], arguments[0].as_opaque()) {
        (Val::Str(text), _) => text.chars().count(),
        (Val::List(list), _) => list.len(),
        (Val::Map(map), _) => map.len(),
        (_, Some(Opaque::Bytes(bytes))) => bytes.len(),
        _ => return Err(no_overload()),
    }))
}

fn unconvertible(value: &Val<'_>) -> Fault {
    Fault::Error(format!("type conversion error from '{}'", value.type_name()))
}

fn to_whole<T: TryFrom<i128>>(value: &Val<'_>) -> Fallible<T> {
    let whole = match (value, value.as_opaque()) {
        (Val::Int(number), _) => i128::from(*number),
        (Val::Uint(number), _) => i128::from(*number),
        (Val::Float(number), _) if number.is_finite() => *number as i128,
        (Val::Str(text), _) => text.parse().map_err(|_| unconvertible(value))?,
        (_, Some(Opaque::Timestamp(time))) => time.as_second().into(),
        (_, Some(Opaque::Duration(nanoseconds))) => i128::from(*nanoseconds),
        _ => return Err(unconvertible(value)),
    };
    whole.try_into().map_err(|_| Fault::error("integer overflow"))
}

fn to_unsigned<'a>(arguments: &[Val<'a>], _: Context<'a>) -> Fallible<Val<'a>> {
    if arguments[0].as_number().is_some_and(|number| number < 0.0) {
        fail!("unsigned integer overflow");
    }
    to_whole(&arguments[0]).map(Val::Uint)
}

fn to_double<'a>(arguments: &[Val<'a>], _: Context<'a>) -> Fallible<Val<'a>> {
    let value = &arguments[0];
    value.as_number().or_else(|| value.as_str()?.parse().ok()).map(Val::Float).ok_or_else(|| unconvertible(value))
}

fn to_bool<'a>(arguments: &[Val<'a>], _: Context<'a>) -> Fallible<Val<'a>> {
    match (&arguments[0], arguments[0].as_str()) {
        (Val::Bool(flag), _) => Ok((*flag).into()),
        (_, Some("1" | "t" | "T" | "true" | "True" | "TRUE")) => Ok(true.into()),
        (_, Some("0" | "f" | "F" | "false" | "False" | "FALSE")) => Ok(false.into()),
        (other, _) => Err(unconvertible(other)),
    }
}

pub(super) fn to_text(value: &Val<'_>) -> Fallible<String> {
    Ok(match (value, value.as_opaque()) {
        (Val::Str(text), _) => text.to_string(),
        (Val::Bool(flag), _) => flag.to_string(),
        (Val::Int(number), _) => number.to_string(),
        (Val::Uint(number), _) => number.to_string(),
        (Val::Float(float), _) => number::general(*float),
        (_, Some(Opaque::Bytes(bytes))) => match std::str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) => fail!("invalid UTF-8 in bytes, cannot convert to string"),
        },
        (_, Some(Opaque::Duration(length))) => format!("{}s", *length as f64 / duration::SECOND as f64),
        (_, Some(Opaque::Timestamp(time))) => time.to_string(),
        (_, Some(Opaque::Ip(address))) => address.to_string(),
        (_, Some(Opaque::Cidr(network))) => network.to_string(),
        _ => return Err(no_overload()),
    })
}

fn to_bytes<'a>(arguments: &[Val<'a>], _: Context<'a>) -> Fallible<Val<'a>> {
    match arguments[0].as_opaque() {
        Some(Opaque::Bytes(_)) => Ok(arguments[0].clone()),
        _ => Ok(Opaque::Bytes(text(&arguments[0])?.into()).into()),
    }
}

fn is_zero(value: &Val<'_>) -> bool {
    match (value, value.as_opaque()) {
        (Val::Null | Val::Bool(false), _) | (_, Some(Opaque::Duration(0))) => true,
        (Val::Str(text), _) => text.is_empty(),
        (Val::List(list), _) => list.is_empty(),
        (Val::Map(map), _) => map.is_empty(),
        (_, Some(Opaque::Bytes(bytes))) => bytes.is_empty(),
        _ => value.as_number() == Some(0.0),
    }
}

fn content<'a>(optional: &Val<'a>) -> Fallible<Option<Val<'a>>> {
    if let Val::Optional(content) = optional { Ok(content.as_deref().cloned()) } else { Err(no_overload()) }
}

fn unwrap_all<'a>(arguments: &[Val<'a>], context: Context<'a>) -> Fallible<Val<'a>> {
    let optionals = list(&arguments[0])?.to_vec(context.meter)?;
    Val::list(optionals.iter().filter_map(|item| content(item).transpose()).collect::<Fallible<_>>()?)
}
