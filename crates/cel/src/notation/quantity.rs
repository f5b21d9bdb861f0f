//! Quantities, with the one thing about them that CEL's `isInteger` lets show.

use std::fmt;

use clearance_model::amount::Amount;

#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    amount: Amount,
    /// Whether Kubernetes holds it as a whole number. `1000m` and `1.5Gi` are not.
    is_held_whole: bool,
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos() == other.nanos()
    }
}

impl Quantity {
    pub fn parse(text: &str) -> Option<Self> {
        if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) || text.ends_with(char::is_whitespace) {
            return None;
        }
        let amount: Amount = text.parse().ok()?;
        let (digits, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let is_held_whole = match digits.split_once('.').map_or(0, |(_, fraction)| fraction.len()) {
            0 if unit.is_empty() || unit.ends_with('i') => true,
            _ if unit.ends_with('i') => false,
            decimals => {
                let one: Amount = format!("1{unit}").parse().ok()?;
                one.nanos() >= Amount::ONE.nanos().saturating_mul(10_i128.saturating_pow(decimals as u32))
            }
        };
        Some(Self {
            amount,
            is_held_whole: is_held_whole && amount.whole_part().unsigned_abs() < i64::MAX.unsigned_abs(),
        })
    }

    pub fn whole(number: i64) -> Self {
        Self { amount: Amount::ONE * number, is_held_whole: true }
    }

    pub fn nanos(self) -> i128 {
        self.amount.nanos()
    }

    pub(crate) fn as_integer(self) -> Option<i64> {
        self.is_held_whole.then(|| self.amount.whole_part())
    }

    pub fn as_float(self) -> f64 {
        self.nanos() as f64 / 1e9
    }

    /// `nanos` in the notation of this quantity.
    pub fn with_nanos(self, nanos: i128) -> Self {
        Self { amount: self.amount.with_nanos(nanos), ..self }
    }

    pub fn plus(self, other: Self) -> Self {
        let is_held_whole = [self, other].iter().all(|part| part.is_held_whole || part.nanos() == 0);
        Self { amount: self.amount + other.amount, is_held_whole }
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.with_nanos(-other.nanos()))
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.amount.fmt(f)
    }
}
