//! Arithmetic and order.

use std::cmp::Ordering;

use jiff::SignedDuration;

use crate::value::{Fallible, Fault, Meter, Opaque, Val, fail};

pub(super) fn no_overload() -> Fault {
    Fault::error("no such overload")
}

fn checked<T>(result: Option<T>) -> Fallible<T> {
    result.ok_or_else(|| Fault::error("integer overflow"))
}

/// A number as an index into a list.
pub(super) fn position(index: &Val<'_>) -> Fallible<i64> {
    match index.as_number() {
        Some(number) if number.fract() == 0.0 => Ok(number as i64),
        _ => fail!("unsupported index type '{}' in list", index.type_name()),
    }
}

pub(super) fn compare(left: &Val<'_>, right: &Val<'_>) -> Fallible<Ordering> {
    let order = match (left, right, left.as_opaque().zip(right.as_opaque())) {
        (Val::Str(left), Val::Str(right), _) => Some((**left).cmp(right)),
        (Val::Bool(left), Val::Bool(right), _) => Some(left.cmp(right)),
        (_, _, Some((Opaque::Bytes(left), Opaque::Bytes(right)))) => Some(left.cmp(right)),
        (_, _, Some((Opaque::Duration(left), Opaque::Duration(right)))) => Some(left.cmp(right)),
        (_, _, Some((Opaque::Timestamp(left), Opaque::Timestamp(right)))) => Some(left.cmp(right)),
        _ => left.compare_numbers(right),
    };
    order.ok_or_else(no_overload)
}

fn later<'a>(time: jiff::Timestamp, nanoseconds: i64) -> Fallible<Val<'a>> {
    let sum = time.checked_add(SignedDuration::from_nanos(nanoseconds));
    sum.map(|time| Opaque::Timestamp(time).into()).map_err(|_| Fault::error("timestamp overflow"))
}

pub(super) fn add<'a>(left: &Val<'a>, right: &Val<'a>, meter: &Meter) -> Fallible<Val<'a>> {
    Ok(match (left, right) {
        (Val::Int(left), Val::Int(right)) => Val::Int(checked(left.checked_add(*right))?),
        (Val::Uint(left), Val::Uint(right)) => Val::Uint(checked(left.checked_add(*right))?),
        (Val::Float(left), Val::Float(right)) => Val::Float(left + right),
        (Val::Str(left), Val::Str(right)) => Val::text([&**left, &**right].concat()),
        (Val::List(_), Val::List(empty)) if empty.is_empty() => left.clone(),
        (Val::List(left), Val::List(right)) => Val::list([left.to_vec(meter)?, right.to_vec(meter)?].concat())?,
        _ => match left.as_opaque().zip(right.as_opaque()).ok_or_else(no_overload)? {
            (Opaque::Bytes(left), Opaque::Bytes(right)) => {
                meter.spend_text(left.len() + right.len())?;
                Opaque::Bytes([&left[..], right].concat()).into()
            }
            (Opaque::Duration(left), Opaque::Duration(right)) => {
                Opaque::Duration(checked(left.checked_add(*right))?).into()
            }
            (Opaque::Timestamp(time), Opaque::Duration(length))
            | (Opaque::Duration(length), Opaque::Timestamp(time)) => later(*time, *length)?,
            _ => return Err(no_overload()),
        },
    })
}

pub(super) fn subtract<'a>(left: &Val<'a>, right: &Val<'a>) -> Fallible<Val<'a>> {
    Ok(match (left, right) {
        (Val::Int(left), Val::Int(right)) => Val::Int(checked(left.checked_sub(*right))?),
        (Val::Uint(left), Val::Uint(right)) => Val::Uint(checked(left.checked_sub(*right))?),
        (Val::Float(left), Val::Float(right)) => Val::Float(left - right),
        _ => match left.as_opaque().zip(right.as_opaque()).ok_or_else(no_overload)? {
            (Opaque::Duration(left), Opaque::Duration(right)) => {
                Opaque::Duration(checked(left.checked_sub(*right))?).into()
            }
            (Opaque::Timestamp(time), Opaque::Duration(length)) => later(*time, checked(length.checked_neg())?)?,
            (Opaque::Timestamp(left), Opaque::Timestamp(right)) => {
                Opaque::Duration(checked((left.as_nanosecond() - right.as_nanosecond()).try_into().ok())?).into()
            }
            _ => return Err(no_overload()),
        },
    })
}

pub(super) fn multiply<'a>(left: &Val<'a>, right: &Val<'a>) -> Fallible<Val<'a>> {
    match (left, right) {
        (Val::Int(left), Val::Int(right)) => checked(left.checked_mul(*right)).map(Val::Int),
        (Val::Uint(left), Val::Uint(right)) => checked(left.checked_mul(*right)).map(Val::Uint),
        (Val::Float(left), Val::Float(right)) => Ok(Val::Float(left * right)),
        _ => Err(no_overload()),
    }
}

pub(super) fn divide<'a>(left: &Val<'a>, right: &Val<'a>) -> Fallible<Val<'a>> {
    match (left, right) {
        (Val::Int(_), Val::Int(0)) | (Val::Uint(_), Val::Uint(0)) => fail!("division by zero"),
        (Val::Int(left), Val::Int(right)) => checked(left.checked_div(*right)).map(Val::Int),
        (Val::Uint(left), Val::Uint(right)) => Ok(Val::Uint(left / right)),
        (Val::Float(left), Val::Float(right)) => Ok(Val::Float(left / right)),
        _ => Err(no_overload()),
    }
}

pub(super) fn remainder<'a>(left: &Val<'a>, right: &Val<'a>) -> Fallible<Val<'a>> {
    match (left, right) {
        (Val::Int(_), Val::Int(0)) | (Val::Uint(_), Val::Uint(0)) => fail!("modulus by zero"),
        (Val::Int(left), Val::Int(right)) => checked(left.checked_rem(*right)).map(Val::Int),
        (Val::Uint(left), Val::Uint(right)) => Ok(Val::Uint(left % right)),
        _ => Err(no_overload()),
    }
}

pub(super) fn negate<'a>(value: &Val<'a>) -> Fallible<Val<'a>> {
    match value {
        Val::Int(number) => checked(number.checked_neg()).map(Val::Int),
        Val::Float(number) => Ok(Val::Float(-number)),
        _ => Err(no_overload()),
    }
}
