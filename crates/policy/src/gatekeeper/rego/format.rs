//! `sprintf` never fails in Go. In the library it can, and the violation that it words would be lost.

use regorus::Value;

/// The arguments of a call that cannot fail: each verb prints its value plainly, or says that it has none.
pub(super) fn plain(arguments: &[Value]) -> Option<[Value; 2]> {
    let (mut rest, values) = (&**arguments.first()?.as_string().ok()?, arguments.get(1)?.as_array().ok()?);
    let (mut format, mut used) = (String::new(), 0);
    while let Some((text, clause)) = rest.split_once('%') {
        let mut after = clause.trim_start_matches(|c: char| c != '%' && !c.is_alphabetic()).chars();
        format += text;
        match after.next() {
            Some('%') | None => format += "%%",
            Some(verb) if used == values.len() => format += &format!("%%!{verb}(MISSING)"),
            Some(_) => (format, used) = (format + "%v", used + 1),
        }
        rest = after.as_str();
    }
    Some([(format + rest).into(), values.iter().take(used).cloned().collect::<Vec<_>>().into()])
}
