//! Arithmetic on fractions. OPA rounds to 64 bits and `f64` to 53, so they differ on whether `2.01 * 1000` is 2010.

use std::cmp::Ordering;

use num_rational::BigRational;
use num_traits::{One, Signed, ToPrimitive};

/// So many decimal digits always survive in an `f64`.
const EXACT_DIGITS: usize = 15;
const MANTISSA_BITS: i32 = 64;
/// Beyond this power of ten, exact numbers are too slow.
const LARGEST_EXPONENT: i32 = 40;

/// An `f64` that compares with short decimals as OPA's result does. Nothing, unless both operands are such decimals.
pub(super) fn calculate(one: f64, other: f64, operate: fn(BigRational, BigRational) -> BigRational) -> Option<f64> {
    let result = rounded(operate(held(one)?, held(other)?));
    let nearest = result.to_f64()?;
    let short: f64 = format!("{nearest:.*e}", EXACT_DIGITS - 1).parse().ok()?;
    Some(match result.cmp(&held(short)?) {
        Ordering::Equal => short,
        _ if nearest != short => nearest,
        Ordering::Less => short.next_down(),
        Ordering::Greater => short.next_up(),
    })
}

fn power(base: u8, exponent: i32) -> BigRational {
    BigRational::from_integer(base.into()).pow(exponent)
}

/// What OPA holds for the decimal that `number` was read from.
fn held(number: f64) -> Option<BigRational> {
    let written = format!("{number:e}");
    let (mantissa, exponent) = written.split_once('e')?;
    let (count, exponent) = (mantissa.bytes().filter(u8::is_ascii_digit).count(), exponent.parse::<i32>().ok()?);
    let digits = BigRational::from_integer(mantissa.replace('.', "").parse().ok()?);
    (count <= EXACT_DIGITS && exponent.abs() <= LARGEST_EXPONENT)
        .then(|| rounded(digits * power(10, exponent + 1 - count as i32)))
}

/// To the nearest number with so many bits, and from halfway to the even one.
fn rounded(number: BigRational) -> BigRational {
    let bits = number.numer().bits() as i32 - number.denom().bits() as i32;
    let scale = power(2, MANTISSA_BITS - bits - i32::from(number.abs() >= power(2, bits)));
    let scaled = number * &scale;
    let is_halfway = (scaled.fract().abs() * power(2, 1)).is_one();
    let whole = if is_halfway { (scaled / power(2, 1)).round() * power(2, 1) } else { scaled.round() };
    whole / scale
}
