//! Ranges of versions such as `>=1.2.0 <2.0.0 || 3.1.x`.

use clearance_cel::value::{Fallible, fail};
use semver::Version;

/// A version that is malformed counts as `0.0.0`.
pub(super) fn is_in_range(version: &str, range: &str) -> Fallible<bool> {
    let version = Version::parse(version).unwrap_or(Version::new(0, 0, 0));
    let mut is_in = false;
    for alternative in range.split("||") {
        let (mut holds, mut rest) = (true, alternative.trim());
        while !rest.is_empty() {
            let (operator, after) = rest.split_at(rest.find(|c| !"<>=!".contains(c)).unwrap_or(rest.len()));
            let (bound, after) = after.trim_start().split_once(' ').unwrap_or((after.trim_start(), ""));
            let Some(satisfied) = satisfies(&version, operator, bound) else {
                fail!("Could not parse Range \"{range}\"")
            };
            (holds, rest) = (holds && satisfied, after.trim_start());
        }
        is_in |= holds;
    }
    Ok(is_in)
}

fn satisfies(version: &Version, operator: &str, bound: &str) -> Option<bool> {
    let order = match bound.split('.').collect::<Vec<_>>()[..] {
        [major, "x", ..] => version.major.cmp(&major.parse().ok()?),
        [major, minor, "x"] => (version.major, version.minor).cmp(&(major.parse().ok()?, minor.parse().ok()?)),
        _ => version.cmp_precedence(&Version::parse(bound).ok()?),
    };
    Some(match operator {
        "" | "=" | "==" => order.is_eq(),
        "!" | "!=" => order.is_ne(),
        "<" => order.is_lt(),
        "<=" => order.is_le(),
        ">" => order.is_gt(),
        ">=" => order.is_ge(),
        _ => return None,
    })
}
