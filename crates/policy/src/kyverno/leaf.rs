//! A scalar of a pattern against one value: `>=1Gi`, `!latest`, `a* | b?`, `1-10`.

use std::{borrow::Cow, cmp::Ordering};

use clearance_cel::{
    notation::{duration, number, quantity::Quantity, wildcard},
    value::Val,
};
use serde_json::Value;

pub(super) fn matches(pattern: &Value, value: &Val<'_>) -> bool {
    match (pattern, value) {
        (Value::String(pattern), _) => matches_text(pattern, value),
        (Value::Bool(wanted), Val::Bool(found)) => wanted == found,
        (Value::Number(wanted), Val::Str(text)) => wanted.as_f64() == text.parse().ok(),
        (Value::Number(wanted), _) => wanted.as_f64() == value.as_number(),
        (Value::Null, Val::Null | Val::Bool(false)) => true,
        (Value::Null, _) => value.as_str() == Some("") || value.as_number() == Some(0.0),
        _ => false,
    }
}

pub(super) fn matches_text(pattern: &str, value: &Val<'_>) -> bool {
    if !pattern.bytes().any(|byte| matches!(byte, b'|' | b'&' | b' ')) {
        return value.as_str() == Some(pattern) || holds(pattern, value);
    }
    value.as_str() == Some(pattern)
        || pattern.split('|').any(|alternative| alternative.split('&').all(|term| holds(term.trim_matches(' '), value)))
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

fn holds(term: &str, value: &Val<'_>) -> bool {
    if let Some((low, high)) = range(term, "!-") {
        return compares("<", low, value) || compares(">", high, value);
    }
    if let Some((low, high)) = range(term, "-") {
        return compares(">=", low, value) && compares("<=", high, value);
    }
    let operator =
        [">=", "<=", ">", "<", "!"].into_iter().find(|operator| term.len() >= 2 && term.starts_with(operator));
    let operator = operator.unwrap_or_default();
    compares(operator, term[operator.len()..].trim(), value)
}

fn compares(operator: &str, operand: &str, value: &Val<'_>) -> bool {
    match (operator, order(operand, value)) {
        ("", Some(order)) => order.is_eq(),
        ("!", Some(order)) => order.is_ne(),
        (">", Some(order)) => order.is_gt(),
        (">=", Some(order)) => order.is_ge(),
        ("<", Some(order)) => order.is_lt(),
        ("<=", Some(order)) => order.is_le(),
        ("" | "!", None) => {
            let text: Cow<'_, str> = match value {
                Val::Str(text) => (**text).into(),
                Val::Bool(flag) => (if *flag { "true" } else { "false" }).into(),
                Val::Int(number) => number.to_string().into(),
                Val::Float(float) => number::scientific(*float, None).to_uppercase().into(),
                _ => return false,
            };
            wildcard::matches(operand, &text) == operator.is_empty()
        }
        _ => false,
    }
}

/// How `value` stands to `operand`, if both are durations or both quantities. Null is zero.
fn order(operand: &str, value: &Val<'_>) -> Option<Ordering> {
    if operand.starts_with(['*', '?']) {
        return None;
    }
    let (length, size) = (duration::parse(operand), Quantity::parse(operand));
    let text: Cow<'_, str> = match value {
        _ if length.is_none() && size.is_none() => return None,
        Val::Str(text) => (**text).into(),
        Val::Null => "0".into(),
        Val::Int(number) => number.to_string().into(),
        Val::Float(number) => format!("{number:.6}").into(),
        _ => return None,
    };
    let by_length = length.and_then(|length| Some(duration::parse(&text)?.cmp(&length)));
    by_length.or_else(|| Some(Quantity::parse(&text)?.nanos().cmp(&size?.nanos())))
}
