//! Arithmetic, and numbers from text.

use std::ops::{Add, Div, Mul, Sub};

use clearance_cel::value::{Fallible, Fault, Meter};
use regorus::{Value, unstable::ArithOp};

use super::decimals;

/// What arithmetic on a fraction costs.
const FRACTION_STEPS: usize = 500;

pub(super) fn calculate(operator: ArithOp, both: &[&Value], meter: &Meter) -> Fallible<Option<Value>> {
    let [Value::Number(one), Value::Number(other)] = both else { return Ok(None) };
    if let Some((one, other)) = one.as_f64().zip(other.as_f64()).filter(|_| !one.is_integer() || !other.is_integer()) {
        meter.spend(FRACTION_STEPS)?;
        let result = match operator {
            ArithOp::Add => decimals::calculate(one, other, Add::add),
            ArithOp::Sub => decimals::calculate(one, other, Sub::sub),
            ArithOp::Mul => decimals::calculate(one, other, Mul::mul),
            ArithOp::Div if other != 0.0 => decimals::calculate(one, other, Div::div),
            ArithOp::Div | ArithOp::Mod => None,
        };
        if let Some(result) = result {
            return Ok(Some(whole_if_it_is(result)));
        }
    }
    let result = match operator {
        ArithOp::Add => one.add(other),
        ArithOp::Sub => one.sub(other),
        ArithOp::Mul => one.mul(other),
        ArithOp::Div | ArithOp::Mod if other.as_f64() == Some(0.0) => return Ok(None),
        ArithOp::Div => one.clone().divide(other),
        ArithOp::Mod if !one.is_integer() || !other.is_integer() => return Ok(None),
        ArithOp::Mod => one.clone().modulo(other),
    };
    // Squaring again and again would take all memory.
    let result = result.ok().filter(|own| own.as_i128().is_some() || own.as_big().is_none_or(|big| big.bits() <= 1024));
    result.map(|number| Some(Value::Number(number))).ok_or_else(|| Fault::lacks("a number this large"))
}

pub(super) fn fold(
    items: Option<Vec<&Value>>,
    operator: ArithOp,
    start: usize,
    meter: &Meter,
) -> Fallible<Option<Value>> {
    let Some(items) = items else { return Ok(None) };
    items.into_iter().try_fold(Some(start.into()), |so_far: Option<Value>, item| {
        so_far.map_or(Ok(None), |so_far| calculate(operator.clone(), &[&so_far, item], meter))
    })
}

/// A text is read as Go does it, which is not as JSON.
pub(super) fn to_number(value: &Value) -> Option<Value> {
    match value {
        Value::Null => Some(0_usize.into()),
        Value::Bool(flag) => Some(usize::from(*flag).into()),
        Value::Number(_) => Some(value.clone()),
        Value::String(text) => {
            let float = || text.parse::<f64>().ok().filter(|number| number.is_finite()).map(whole_if_it_is);
            text.parse::<i128>().ok().map(Value::from).or_else(float)
        }
        _ => None,
    }
}

fn whole_if_it_is(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 9e15 { (number as i64).into() } else { number.into() }
}
