//! `add`, `subtract`, `multiply`, `divide` and `modulo`, on numbers, quantities and durations.

use clearance_cel::{
    notation::{duration, quantity::Quantity},
    value::{Fallible, Val, fail},
};

#[derive(Clone, Copy)]
enum Operand {
    Number(f64),
    Size(Quantity),
    Time(i64),
}

impl Operand {
    fn of(value: &Val<'_>) -> Option<Self> {
        let Val::Str(text) = value else { return value.as_number().map(Self::Number) };
        Quantity::parse(text).map(Self::Size).or_else(|| duration::parse(text).map(Self::Time))
    }

    fn as_float(self) -> f64 {
        match self {
            Self::Number(number) => number,
            Self::Size(size) => size.as_float(),
            Self::Time(length) => length as f64,
        }
    }
}

pub(super) fn apply<'a>(name: &str, left: &Val<'_>, right: &Val<'_>) -> Fallible<Val<'a>> {
    use Operand::{Number, Size, Time};
    let Some((left, right)) = Operand::of(left).zip(Operand::of(right)) else { fail!("`{name}`: invalid operand") };
    if matches!(name, "divide" | "modulo") && right.as_float() == 0.0 {
        fail!("`{name}`: Zero divisor passed");
    }
    if name == "modulo" && [left, right].iter().any(|operand| operand.as_float().fract() != 0.0) {
        fail!("`modulo`: Non-integer argument(s) passed for modulo");
    }
    let result = match (name, left, right) {
        ("add", Number(left), Number(right)) => Number(left + right),
        ("add", Size(left), Size(right)) => Size(left.plus(right)),
        ("add", Time(left), Time(right)) => Time(left.wrapping_add(right)),
        ("subtract", Number(left), Number(right)) => Number(left - right),
        ("subtract", Size(left), Size(right)) => Size(left.minus(right)),
        ("subtract", Time(left), Time(right)) => Time(left.wrapping_sub(right)),
        ("multiply", Number(left), Number(right)) => Number(left * right),
        ("multiply", Size(size), Number(factor)) | ("multiply", Number(factor), Size(size)) => {
            Size(size.with_nanos(size.nanos().saturating_mul((factor * 1e9).round() as i128) / 1_000_000_000))
        }
        ("multiply", Time(length), Number(factor)) | ("multiply", Number(factor), Time(length)) => {
            Time((length as f64 * factor) as i64)
        }
        ("divide", Number(_), Number(_)) | ("divide", Size(_), Size(_)) | ("divide", Time(_), Time(_)) => {
            Number(left.as_float() / right.as_float())
        }
        ("divide", Size(size), Number(divisor)) => Size(divided(size, divisor)),
        ("divide", Time(length), Number(divisor)) => Time((length as f64 / divisor) as i64),
        ("modulo", Number(left), Number(right)) => Number(left % right),
        ("modulo", Size(left), Size(right)) => Size(left.with_nanos(left.nanos().wrapping_rem(right.nanos()))),
        ("modulo", Time(left), Time(right)) => Time(left.wrapping_rem(right)),
        _ => fail!("`{name}`: Types mismatch"),
    };
    Ok(match result {
        Number(number) => Val::Float(number),
        Size(size) => Val::text(size.to_string()),
        Time(length) => Val::text(duration::format(length)),
    })
}

/// The quotient keeps as many decimals as the finer of the two has.
fn divided(size: Quantity, divisor: f64) -> Quantity {
    let divisor_nanos = (divisor * 1e9).round() as i128;
    let unit =
        [1_000_000_000, 1_000_000, 1000].into_iter().find(|unit| size.nanos() % unit == 0 && divisor_nanos % unit == 0);
    let unit = unit.unwrap_or(1);
    size.with_nanos((((size.nanos() / unit) as f64 / divisor).trunc() as i128).saturating_mul(unit))
}
