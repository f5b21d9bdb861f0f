//! A scalar of a pattern against one value: `>=1Gi`, `!latest`, `a* | b?`, `1-10`.

use std::{borrow::Cow, cmp::Ordering};

use clearance_cel::{
    notation::{duration, number, quantity::Quantity, wildcard},
    value::Val,
};
use serde_json::Value;

pub(crate) struct Leaf {
    pub written: Value,
    /// Of a string: one of these must hold in all of its terms.
    alternatives: Vec<Vec<Term>>,
}

enum Term {
    One(Comparison),
    Inside([Comparison; 2]),
    Outside([Comparison; 2]),
}

struct Comparison {
    operator: Operator,
    operand: String,
    duration: Option<i64>,
    quantity: Option<Quantity>,
}

#[derive(Clone, Copy)]
enum Operator {
    Equals { is_negated: bool },
    Order(fn(Ordering) -> bool),
}

const OPERATORS: [(&str, Operator); 5] = [
    (">=", Operator::Order(Ordering::is_ge)),
    ("<=", Operator::Order(Ordering::is_le)),
    (">", Operator::Order(Ordering::is_gt)),
    ("<", Operator::Order(Ordering::is_lt)),
    ("!", Operator::Equals { is_negated: true }),
];

impl Leaf {
    pub fn new(written: Value) -> Self {
        let terms = |all: &str| all.split('&').map(|term| Term::parse(term.trim_matches(' '))).collect();
        Self {
            alternatives: written.as_str().map_or_else(Vec::new, |text| text.split('|').map(terms).collect()),
            written,
        }
    }

    /// Whether it is `*`, which asks only that the field is there.
    pub fn is_any(&self) -> bool {
        self.written == "*"
    }

    pub fn matches(&self, value: &Val<'_>) -> bool {
        match (&self.written, value) {
            (Value::String(text), _) => {
                value.as_str() == Some(text)
                    || self.alternatives.iter().any(|terms| terms.iter().all(|term| term.holds(value)))
            }
            (Value::Bool(wanted), Val::Bool(found)) => wanted == found,
            (Value::Number(wanted), Val::Str(text)) => wanted.as_f64() == text.parse().ok(),
            (Value::Number(wanted), _) => wanted.as_f64() == value.as_number(),
            (Value::Null, Val::Null | Val::Bool(false)) => true,
            (Value::Null, _) => value.as_str() == Some("") || value.as_number() == Some(0.0),
            _ => false,
        }
    }
}

/// The bounds in `1-10`, or in `1!-10` if `mark` is that.
pub(super) fn range<'t>(term: &'t str, mark: &str) -> Option<(&'t str, &'t str)> {
    let is_bound = |bound: &str| {
        let digits =
            bound.strip_prefix(['-', '+']).unwrap_or(bound).trim_end_matches(|c: char| c.is_ascii_alphabetic());
        digits.splitn(2, '.').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
    };
    if !term.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '+') {
        return None;
    }
    let position = term[1..].find(mark)? + 1;
    Some((&term[..position], &term[position + mark.len()..])).filter(|(low, high)| is_bound(low) && is_bound(high))
}

impl Term {
    fn parse(term: &str) -> Self {
        let bound = |is_wanted, operand| Comparison::new(Operator::Order(is_wanted), operand);
        if let Some((low, high)) = range(term, "!-") {
            return Self::Outside([bound(Ordering::is_lt, low), bound(Ordering::is_gt, high)]);
        }
        if let Some((low, high)) = range(term, "-") {
            return Self::Inside([bound(Ordering::is_ge, low), bound(Ordering::is_le, high)]);
        }
        let written = OPERATORS.into_iter().find(|(sign, _)| term.len() >= 2 && term.starts_with(sign));
        let (sign, operator) = written.unwrap_or(("", Operator::Equals { is_negated: false }));
        Self::One(Comparison::new(operator, term[sign.len()..].trim()))
    }

    fn holds(&self, value: &Val<'_>) -> bool {
        match self {
            Self::One(comparison) => comparison.holds(value),
            Self::Inside(bounds) => bounds.iter().all(|bound| bound.holds(value)),
            Self::Outside(bounds) => bounds.iter().any(|bound| bound.holds(value)),
        }
    }
}

impl Comparison {
    fn new(operator: Operator, operand: &str) -> Self {
        Self {
            operator,
            operand: operand.into(),
            duration: duration::parse(operand),
            quantity: Quantity::parse(operand),
        }
    }

    fn holds(&self, value: &Val<'_>) -> bool {
        match (self.operator, self.order(value)) {
            (Operator::Order(is_wanted), order) => order.is_some_and(is_wanted),
            (Operator::Equals { is_negated }, Some(order)) => order.is_eq() != is_negated,
            (Operator::Equals { is_negated }, None) => {
                let text: Cow<'_, str> = match value {
                    Val::Str(text) => (**text).into(),
                    Val::Bool(flag) => (if *flag { "true" } else { "false" }).into(),
                    Val::Int(number) => number.to_string().into(),
                    Val::Float(float) => number::scientific(*float, None).to_uppercase().into(),
                    _ => return false,
                };
                wildcard::matches(&self.operand, &text) != is_negated
            }
        }
    }

    /// How `value` stands to the operand, if both are durations or both quantities. Null is zero.
    fn order(&self, value: &Val<'_>) -> Option<Ordering> {
        let text: Cow<'_, str> = match value {
            _ if self.duration.is_none() && self.quantity.is_none() => return None,
            Val::Str(text) => (**text).into(),
            Val::Null => "0".into(),
            Val::Int(number) => number.to_string().into(),
            Val::Float(number) => format!("{number:.6}").into(),
            _ => return None,
        };
        let by_length = self.duration.and_then(|length| Some(duration::parse(&text)?.cmp(&length)));
        by_length.or_else(|| Some(Quantity::parse(&text)?.nanos().cmp(&self.quantity?.nanos())))
    }
}
