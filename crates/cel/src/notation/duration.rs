//! Durations such as `1h30m`, in nanoseconds.

pub const SECOND: i64 = 1_000_000_000;

const UNITS: [(&str, i64); 8] = [
    ("ns", 1),
    ("us", 1000),
    ("µs", 1000),
    ("μs", 1000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("h", 3600 * SECOND),
];

pub fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0_i64;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c)).filter(|length| *length > 0)?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit)?;
        let (whole, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
        let whole = if whole.is_empty() && fraction != "." { 0 } else { whole.parse::<i64>().ok()? };
        let fraction = if fraction.len() < 2 { 0.0 } else { fraction.parse::<f64>().ok()? };
        total = total.checked_add(whole.checked_mul(*scale)?)?.checked_add((fraction * *scale as f64).round() as i64)?;
        if after.is_empty() {
            return Some(if text.starts_with('-') { -total } else { total });
        }
        rest = after;
    }
}

pub fn format(nanoseconds: i64) -> String {
    let (sign, size) = (if nanoseconds < 0 { "-" } else { "" }, nanoseconds.unsigned_abs());
    let (hours, minutes, seconds) = (size / 3_600_000_000_000, size / 60_000_000_000 % 60, size % 60_000_000_000);
    let seconds = seconds as f64 / 1e9;
    match size {
        0 => "0s".into(),
        1..1000 => format!("{sign}{size}ns"),
        1000..1_000_000 => format!("{sign}{}µs", size as f64 / 1e3),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", size as f64 / 1e6),
        _ if hours > 0 => format!("{sign}{hours}h{minutes}m{seconds}s"),
        _ if minutes > 0 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{seconds}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::{format, parse};

    #[test]
    fn reads_and_writes_as_go_does() {
        for (text, written) in
            [("90m", "1h30m0s"), ("-1.5s", "-1.5s"), (".5ms", "500µs"), ("0", "0s"), ("1m1s", "1m1s")]
        {
            assert_eq!(parse(text).map(format).as_deref(), Some(written), "{text}");
        }
        assert_eq!(["", "1", "s", ".s", "1d", "1.2.3s", "9999999999h"].map(parse), [None; 7]);
    }
}
