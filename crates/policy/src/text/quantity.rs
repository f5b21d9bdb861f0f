//! Quantities with the notation that they were written in, which sums keep and CEL's `isInteger` depends on.

use std::fmt;

const NANOS: i128 = 1_000_000_000;
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Notation {
    Binary,
    Decimal,
    Exponent,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Quantity {
    /// Billionths.
    pub nanos: i128,
    notation: Notation,
    /// Whether Kubernetes holds it as a whole number. `1000m` and `1.5Gi` are not.
    is_held_whole: bool,
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Quantity {
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let length = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(length);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if text.is_empty() || fraction.contains('.') {
            return None;
        }
        let position = |units: &[&str]| units.iter().position(|unit| *unit == suffix).map(|power| power as i32);
        let (notation, twos, tens) = match (position(&DECIMAL), position(&BINARY)) {
            (Some(power), _) => (Notation::Decimal, 0, power * 3 - 9),
            (_, Some(power)) => (Notation::Binary, power * 10, 0),
            _ => (Notation::Exponent, 0, i32::from(suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?)),
        };
        let fraction = &fraction[..fraction.len().min(18)];
        let digits = (whole.bytes().chain(fraction.bytes()))
            .fold(0_i128, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
        let scale = tens - fraction.len() as i32;
        let (size, power) = (digits.saturating_mul(1 << twos), 10_i128.saturating_pow((scale + 9).unsigned_abs()));
        let mut nanos =
            if scale >= -9 { size.saturating_mul(power) } else { size / power + i128::from(size % power > 0) };
        let mut room = 18;
        if notation == Notation::Binary {
            nanos = nanos.min(i128::from(i64::MAX) * NANOS);
            room = 14 - twos * 3 / 10;
        }
        let is_held_whole = scale >= 0 && (whole.trim_start_matches('0').len().max(1) + fraction.len()) as i32 <= room;
        Some(Self { nanos: if text.starts_with('-') { -nanos } else { nanos }, notation, is_held_whole })
    }

    pub fn whole(number: i64) -> Self {
        Self { nanos: i128::from(number) * NANOS, notation: Notation::Exponent, is_held_whole: true }
    }

    pub fn as_integer(self) -> Option<i64> {
        (self.nanos / NANOS).try_into().ok().filter(|_| self.is_held_whole)
    }

    pub fn as_float(self) -> f64 {
        self.nanos as f64 / 1e9
    }

    /// `nanos` in the notation of this quantity.
    pub fn with_nanos(self, nanos: i128) -> Self {
        Self { nanos, ..self }
    }

    pub fn plus(self, other: Self) -> Self {
        let is_held_whole = (self.is_held_whole || self.nanos == 0) && (other.is_held_whole || other.nanos == 0);
        let notation = if self.nanos == 0 { other.notation } else { self.notation };
        Self { nanos: self.nanos.saturating_add(other.nanos), notation, is_held_whole }
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.with_nanos(other.nanos.saturating_neg()))
    }
}

impl fmt::Display for Quantity {
    /// The canonical form: the largest unit that leaves a whole number.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_binary = self.notation == Notation::Binary
            && self.nanos % NANOS == 0
            && self.nanos.unsigned_abs() >= 1024 * NANOS as u128;
        let (mut number, base, units) =
            if is_binary { (self.nanos / NANOS, 1024, &BINARY[..]) } else { (self.nanos, 1000, &DECIMAL[..]) };
        let mut power = 0;
        while number % base == 0 && power + 1 < units.len() {
            (number, power) = (number / base, power + 1);
        }
        match self.notation {
            _ if number == 0 => f.write_str("0"),
            Notation::Exponent if power != 3 => write!(f, "{number}e{}", power as i32 * 3 - 9),
            _ => write!(f, "{number}{}", units[power]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Quantity;

    #[test]
    fn writes_the_canonical_form() {
        for (text, canonical) in
            [("0.25", "250m"), ("0.5Gi", "512Mi"), ("1000M", "1G"), ("1e3", "1e3"), ("-0.1n", "-1n")]
        {
            assert_eq!(Quantity::parse(text).unwrap().to_string(), canonical);
        }
        assert_eq!(["", "1K", "1GB", "1.2.3", "1e"].map(Quantity::parse), [None; 5]);
    }
}
