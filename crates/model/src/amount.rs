//! Exact quantities, such as `100m` or `1.5Gi`, and the API's way of writing them.

use std::{fmt, ops, str::FromStr};

use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

const NANOS: i128 = 1_000_000_000;
/// The API caps a quantity here.
const LARGEST: i128 = i64::MAX as i128 * NANOS;
pub(super) const BINARY_UNITS: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_UNITS: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// A quantity. Two that differ only in notation are not equal: compare their [`Amount::nanos`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Amount {
    nanos: i128,
    notation: Notation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
enum Notation {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

/// Text that is no quantity.
#[derive(Debug, thiserror::Error)]
#[error("expected a quantity such as 250m or 10Gi")]
pub struct NoAmount;

impl Amount {
    pub const ONE: Self = Self { nanos: NANOS, notation: Notation::Decimal };
    pub const THOUSANDTH: Self = Self { nanos: NANOS / 1000, notation: Notation::Decimal };

    /// The value without its fraction.
    pub fn whole_part(self) -> i64 {
        (self.nanos / NANOS) as i64
    }

    /// The value in billionths, which is as fine as the API counts.
    pub fn nanos(self) -> i128 {
        self.nanos
    }

    /// Another value, in this one's notation.
    #[must_use]
    pub fn with_nanos(self, nanos: i128) -> Self {
        Self { nanos: nanos.clamp(-LARGEST, LARGEST), ..self }
    }

    /// The value in whole units, rounded away from zero.
    pub fn units(self) -> i128 {
        self.rounded_to(NANOS).nanos / NANOS
    }

    /// As a list of resources stores it: rounded up to thousandths.
    #[must_use]
    pub fn in_thousandths(self) -> Self {
        self.rounded_to(Self::THOUSANDTH.nanos)
    }

    /// This divided by a positive `divisor`, rounded up to a multiple of `step`.
    #[must_use]
    pub fn divided_by(self, divisor: Self, step: Self) -> Self {
        let nanos = self.nanos.saturating_mul(NANOS).saturating_add(divisor.nanos - 1) / divisor.nanos;
        Self { nanos, ..self }.rounded_to(step.nanos)
    }

    fn rounded_to(self, step: i128) -> Self {
        Self { nanos: (self.nanos.abs() + step - 1) / step * step * self.nanos.signum(), ..self }
    }

    /// A string or a number.
    pub fn of_json(value: &Value) -> Result<Self, NoAmount> {
        match value {
            Value::String(text) => text.parse(),
            Value::Number(number) => number.to_string().parse(),
            _ => Err(NoAmount),
        }
    }
}

impl FromStr for Amount {
    type Err = NoAmount;

    fn from_str(text: &str) -> Result<Self, NoAmount> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) =
            unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if fraction.contains('.') || whole.len() + fraction.len() == 0 {
            return Err(NoAmount);
        }
        let position = |units: &[&str]| units.iter().position(|unit| *unit == suffix).map(|at| at as i64);
        let (notation, factor, exponent) = match (position(&DECIMAL_UNITS), position(&BINARY_UNITS)) {
            (Some(at), _) => (Notation::Decimal, 1, at * 3 - 9),
            (_, Some(at)) => (Notation::Binary, 1 << (10 * at), 0),
            _ => {
                let exponent = suffix.strip_prefix(['e', 'E']).and_then(|digits| digits.parse::<i32>().ok());
                (Notation::Exponent, 1, exponent.ok_or(NoAmount)?.into())
            }
        };
        let nanos = scaled(whole, fraction, factor, exponent + 9).min(LARGEST);
        Ok(Self { nanos: if text.starts_with('-') { -nanos } else { nanos }, notation })
    }
}

/// `whole.fraction` times `factor` times ten to the `exponent`, rounded up.
fn scaled(whole: &str, fraction: &str, factor: i128, exponent: i64) -> i128 {
    let digits = whole.bytes().chain(fraction.bytes()).map(|digit| i128::from(digit - b'0'));
    let (count, point) = ((whole.len() + fraction.len()) as i64, whole.len() as i64 + exponent);
    let before = point.clamp(0, count) as usize;
    let integer = digits.clone().take(before).fold(0_i128, |sum, digit| sum.saturating_mul(10).saturating_add(digit));
    let integer = integer.saturating_mul(10_i128.saturating_pow((point - count).clamp(0, 64) as u32));
    // Long multiplication from the last digit, so that no number of digits overflows.
    let rest = digits.rev().take(count as usize - before).chain(std::iter::repeat_n(0, (-point).clamp(0, 64) as usize));
    let (carry, is_inexact) = rest.fold((0, false), |(carry, is_inexact), digit| {
        let product = digit * factor + carry;
        (product / 10, is_inexact || product % 10 != 0)
    });
    integer.saturating_mul(factor).saturating_add(carry + i128::from(is_inexact))
}

impl fmt::Display for Amount {
    /// The canonical form: the largest unit that leaves a whole number.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduced = |mut number: i128, base: i128, units: usize| {
            let mut power = 0;
            while number % base == 0 && power + 1 < units {
                (number, power) = (number / base, power + 1);
            }
            (number, power)
        };
        if self.nanos == 0 {
            return f.write_str("0");
        }
        if self.notation == Notation::Binary && self.nanos % NANOS == 0 && self.nanos.abs() >= 1024 * NANOS {
            let (number, power) = reduced(self.nanos / NANOS, 1024, BINARY_UNITS.len());
            return write!(f, "{number}{}", BINARY_UNITS[power]);
        }
        match (reduced(self.nanos, 1000, DECIMAL_UNITS.len()), self.notation) {
            ((number, power), Notation::Exponent) if power != 3 => write!(f, "{number}e{}", power as i32 * 3 - 9),
            ((number, power), _) => write!(f, "{number}{}", DECIMAL_UNITS[power]),
        }
    }
}

impl ops::Add for Amount {
    type Output = Self;

    /// The sum is written like its first part that is not zero.
    fn add(self, other: Self) -> Self {
        let notation = if self.nanos == 0 { other.notation } else { self.notation };
        Self { nanos: (self.nanos + other.nanos).clamp(-LARGEST, LARGEST), notation }
    }
}

impl ops::Mul<i64> for Amount {
    type Output = Self;

    fn mul(self, times: i64) -> Self {
        Self { nanos: self.nanos.saturating_mul(times.into()).clamp(-LARGEST, LARGEST), ..self }
    }
}

impl From<Amount> for Value {
    fn from(amount: Amount) -> Self {
        amount.to_string().into()
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::of_json(&Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::Amount;

    #[test]
    fn is_written_as_the_api_server_writes_it() {
        let forms = "0.25=250m 1000m=1 1.5Gi=1536Mi 1024Mi=1Gi 0.5Ki=512 1.1Ki=1126400m 2000=2k 1e3=1e3 12e6=12e6 \
                     1e4=10e3 1e0=1 0.1n=1n -0.5=-500m +1=1 .5=500m 5.=5 0Gi=0 1E=1E 1e-400=1e-9 129e6=129e6 1000Ki=1000Ki";
        for (written, stored) in forms.split(' ').filter_map(|pair| pair.split_once('=')) {
            assert_eq!(written.parse::<Amount>().unwrap().to_string(), stored, "{written}");
        }
    }

    #[test]
    fn refuses_what_is_no_quantity() {
        for text in ["", "10GB", "1K", "1.2.3", "1 Gi", "inf", "1e", "--1", "1e1.5"] {
            assert!(text.parse::<Amount>().is_err(), "{text}");
        }
    }

    #[test]
    fn counts_exactly_and_does_not_overflow() {
        let amount = |text: &str| text.parse::<Amount>().unwrap();
        assert_eq!((amount("0.1") + amount("0.2")).nanos(), amount("300m").nanos());
        assert_eq!(amount("1u").in_thousandths().to_string(), "1m");
        assert_eq!(amount("1").divided_by(amount("3"), amount("1m")).to_string(), "334m");
        assert_eq!((amount(&format!("{}Ei", "9".repeat(99))) * i64::MAX).units(), i64::MAX.into());
    }
}
