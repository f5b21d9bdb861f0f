//! What a scalar without quotes means to `kubectl`, which reads YAML 1.1.

use super::Data;

/// The null, boolean or number that `text` spells. `None` for a string.
pub(super) fn resolve(text: &str) -> Option<Data> {
    if text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-' | '.')) {
        return number(text);
    }
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Data::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(Data::Bool(true)),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => Some(Data::Bool(false)),
        _ => None,
    }
}

/// Whether `text` spells an infinity or "not a number".
pub(super) fn is_unbounded(text: &str) -> bool {
    matches!(text.strip_prefix(['+', '-']).unwrap_or(text), ".inf" | ".Inf" | ".INF")
        || matches!(text, ".nan" | ".NaN" | ".NAN")
}

fn number(text: &str) -> Option<Data> {
    if text.contains('_') && !text.starts_with('.') {
        return number(&text.replace('_', ""));
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    match u64::from_str_radix(digits, radix) {
        Ok(magnitude) if !digits.starts_with('+') => {
            let value = if text.starts_with('-') { -i128::from(magnitude) } else { i128::from(magnitude) };
            Some(i64::try_from(value).map_or(Data::Float(value as f64), Data::Int))
        }
        // Rust would also take `inf` and `nan`, which YAML spells otherwise.
        _ if unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') => decimal(text),
        _ => None,
    }
}

/// A decimal number. `kubectl` sends a whole one without its fraction, so `1e3` is an integer to the API server.
pub(super) fn decimal(text: &str) -> Option<Data> {
    if let Ok(integer) = text.parse() {
        return Some(Data::Int(integer));
    }
    let float = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
    Some(if float.fract() == 0.0 && float.abs() < i64::MAX as f64 {
        Data::Int(float as i64)
    } else {
        Data::Float(float)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_follow_yaml_1_1() {
        let cases =
            [("0644", 420), ("0o17", 15), ("0x50", 80), ("-0b11", -3), ("1_000", 1000), ("1e3", 1000), ("089", 89)];
        for (text, value) in cases {
            assert_eq!(resolve(text), Some(Data::Int(value)), "{text}");
        }
        assert_eq!(resolve(".5"), Some(Data::Float(0.5)));
    }

    #[test]
    fn near_misses_are_strings() {
        for text in ["yEs", "1.2.3", "0x", "0x+1", "+-1", "-inf", "1:30", "2026-01-05", "100m", "-", "1e999", "_1"] {
            assert_eq!(resolve(text), None, "{text}");
        }
    }
}
