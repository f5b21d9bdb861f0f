//! Numbers as Go writes them.

/// `number` with an exponent of a sign and at least two digits: `1.5e+06`.
pub fn scientific(number: f64, decimals: Option<usize>) -> String {
    let text = decimals.map_or_else(|| format!("{number:e}"), |decimals| format!("{number:.decimals$e}"));
    match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text,
    }
}

/// The shortest form, as `%g` has it.
pub fn general(number: f64) -> String {
    match number.abs() {
        size if size.is_infinite() => (if number > 0.0 { "+Inf" } else { "-Inf" }).into(),
        size if size == 0.0 || size.is_nan() || (1e-4..1e6).contains(&size) => number.to_string(),
        _ => scientific(number, None),
    }
}
