//! The ranges in which Helm, Flux and Argo CD ask for a chart's version.

use itertools::Itertools;
use semver::{Version, VersionReq};

/// A chart's version. In an OCI tag, `_` stands for `+`.
pub fn parse(version: &str) -> Option<Version> {
    let version = version.trim().trim_start_matches('v').replace('_', "+");
    ["", ".0", ".0.0"].iter().find_map(|missing| format!("{version}{missing}").parse().ok())
}

/// Whether `version` is in `range`. The empty range holds every release.
pub fn satisfies(version: &str, range: &str) -> bool {
    version == range
        || parse(version)
            .is_some_and(|version| range.split("||").filter_map(requirement).any(|one| one.matches(&version)))
}

pub fn is_exact(range: &str) -> bool {
    range.trim_start_matches(['v', '=']).parse::<Version>().is_ok()
}

/// Some version in `range`.
pub fn example(range: &str) -> String {
    let first = range.split(|c: char| !c.is_ascii_alphanumeric() && !".*-+".contains(c)).find(|word| !word.is_empty());
    let least = first.and_then(|word| parse(&word.replace(".x", ".0").replace(".*", ".0")));
    least.map_or("0.0.0".into(), |version| version.to_string())
}

/// Unlike in Cargo, spaces separate the terms, `A - B` is a range, and a bare version means itself.
fn requirement(range: &str) -> Option<VersionReq> {
    let range = range.split_once(" - ").map_or(range.into(), |(from, to)| format!(">={from} <={to}"));
    let (mut terms, mut operator) = (Vec::new(), "");
    for word in range.split([' ', ',']).filter(|word| !word.is_empty()) {
        let (own, version) = word.split_at(word.find(|c| !"<>=~^".contains(c)).unwrap_or(word.len()));
        operator = if own.is_empty() { operator } else { own };
        let fixed =
            version.trim_start_matches('v').split('.').take_while(|part| !["x", "X", "*"].contains(part)).join(".");
        if !version.is_empty() {
            let operator = match std::mem::take(&mut operator) {
                "" => "=",
                "~>" => "~",
                other => other,
            };
            terms.extend((!fixed.is_empty()).then(|| format!("{operator}{}", fixed.replace('_', "+"))));
        }
    }
    if terms.is_empty() { Some(VersionReq::STAR) } else { terms.join(",").parse().ok() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_mean_what_they_mean_to_helm() {
        for range in [
            "",
            "*",
            "2.x.x",
            "2.31.*",
            "v2.31.10",
            "2.31",
            ">= 2.0.0 <3",
            ">=2, <3",
            "1.x || ^2.3",
            "~2.31.0",
            "2.0 - 2.40",
        ] {
            assert!(satisfies("2.31.10", range), "{range}");
            assert!(satisfies(&example(range), range), "{range}");
        }
        for range in ["2.3.0", "2.31.9", "1.x", "~2.30", ">2.31.10", "latest"] {
            assert!(!satisfies("2.31.10", range), "{range}");
        }
        assert!(!satisfies("3.0.0-rc.1", "*") && satisfies("v3.0.0-rc.1", ">=3.0.0-0"));
    }
}
