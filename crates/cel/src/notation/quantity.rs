//! Quantities, with the one thing about them that CEL's `isInteger` lets show.

use std::{cmp::Ordering, fmt};

use clearance_model::amount::Amount;

#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    amount: Amount,
    /// Whether Kubernetes holds it as a whole number. `1000m` and `1.5Gi` are not.
    is_held_whole: bool,
    /// By how much it lies beyond the largest amount.
    excess: f64,
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.compare(*other).is_eq()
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
            excess: excess(amount, digits, unit).unwrap_or_default(),
            is_held_whole: is_held_whole && amount.whole_part().unsigned_abs() < i64::MAX.unsigned_abs(),
        })
    }

    pub fn whole(number: i64) -> Self {
        Self { amount: Amount::ONE * number, is_held_whole: true, excess: 0.0 }
    }

    pub fn nanos(self) -> i128 {
        self.amount.nanos()
    }

    pub(crate) fn as_integer(self) -> Option<i64> {
        self.is_held_whole.then(|| self.amount.whole_part())
    }

    pub fn as_float(self) -> f64 {
        self.nanos() as f64 / 1e9 + self.excess
    }

    pub(crate) fn compare(self, other: Self) -> Ordering {
        self.nanos().cmp(&other.nanos()).then(self.excess.total_cmp(&other.excess))
    }

    /// `nanos` in the notation of this quantity.
    pub fn with_nanos(self, nanos: i128) -> Self {
        Self { amount: self.amount.with_nanos(nanos), excess: 0.0, ..self }
    }

    pub fn plus(self, other: Self) -> Self {
        let is_held_whole = [self, other].iter().all(|part| part.is_held_whole || part.nanos() == 0);
        Self { amount: self.amount + other.amount, is_held_whole, excess: self.excess + other.excess }
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(Self { excess: 0.0 - other.excess, ..other.with_nanos(-other.nanos()) })
    }
}

/// Kubernetes caps only a quantity with a binary unit.
fn excess(amount: Amount, digits: &str, unit: &str) -> Option<f64> {
    if amount.whole_part().unsigned_abs() < i64::MAX.unsigned_abs() || unit.ends_with('i') {
        return None;
    }
    let factor = match format!("1{unit}").parse::<f64>() {
        Ok(power) => power,
        Err(_) => format!("1{unit}").parse::<Amount>().ok()?.nanos() as f64 / 1e9,
    };
    Some(digits.parse::<f64>().ok()? * factor - amount.nanos() as f64 / 1e9)
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.amount.fmt(f)
    }
}
