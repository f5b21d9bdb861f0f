//! Exact releases, for what changed between two pre-releases.

use std::fmt;

use crate::version::KubeVersion;

/// A release such as `v1.7.0-beta.1`. They are ordered as they came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release {
    minor: u32,
    patch: u32,
    stage: PreRelease,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum PreRelease {
    Alpha(u32),
    Beta(u32),
    Candidate(u32),
    Final,
}

impl Release {
    /// The earliest pre-release of `1.MINOR`.
    pub const fn first_of(minor: u32) -> Self {
        Self { minor, patch: 0, stage: PreRelease::Alpha(0) }
    }

    /// `v1.MINOR.0-beta.NUMBER`.
    pub const fn beta(minor: u32, number: u32) -> Self {
        Self { minor, patch: 0, stage: PreRelease::Beta(number) }
    }

    /// Reads an image tag or a `kubernetesVersion`, such as `v1.34.3-eks-1` or `stable-1.28`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches("stable-").trim_start_matches("latest-").trim_start_matches('v');
        let text = text.split(['+', '_']).next()?;
        let (numbers, suffix) = text.split_once('-').unwrap_or((text, ""));
        let mut numbers = numbers.strip_prefix("1.")?.split('.').map(str::parse);
        let (minor, patch) = (numbers.next()?.ok()?, numbers.next().unwrap_or(Ok(0)).ok()?);
        let mut suffix = suffix.split(['.', '-']);
        let (word, number) = (suffix.next()?, suffix.next().and_then(|number| number.parse().ok()).unwrap_or(0));
        let stage = match word {
            "alpha" => PreRelease::Alpha(number),
            "beta" => PreRelease::Beta(number),
            "rc" => PreRelease::Candidate(number),
            // Any other suffix is a vendor's build of the release itself.
            _ => PreRelease::Final,
        };
        Some(Self { minor, patch, stage })
    }

    /// The minor version that this belongs to.
    pub fn minor(self) -> KubeVersion {
        KubeVersion(self.minor)
    }

    /// As `1.MINOR.PATCH`, which charts compare with.
    pub fn semantic(self) -> String {
        format!("1.{}.{}", self.minor, self.patch)
    }
}

impl From<KubeVersion> for Release {
    fn from(KubeVersion(minor): KubeVersion) -> Self {
        Self { minor, patch: 0, stage: PreRelease::Final }
    }
}

impl fmt::Display for Release {
    /// Writes the minor version, or a pre-release in full.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (word, number) = match self.stage {
            PreRelease::Final | PreRelease::Alpha(0) => return self.minor().fmt(f),
            PreRelease::Alpha(number) => ("alpha", number),
            PreRelease::Beta(number) => ("beta", number),
            PreRelease::Candidate(number) => ("rc", number),
        };
        write!(f, "1.{}.{}-{word}.{number}", self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_releases_as_they_came_out() {
        let history = [
            "v1.6.13",
            "v1.7.0-alpha.4",
            "v1.7.0-beta.1",
            "v1.7.0-beta.2",
            "v1.7.0-beta.10",
            "1.7.0-rc.1",
            "1.7",
            "v1.10.0",
        ];
        assert!(history.map(|text| Release::parse(text).unwrap()).is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn a_vendor_build_is_no_pre_release() {
        for text in ["v1.7.0-gke.1", "v1.7.0+k3s1", "v1.7.0_coreos.0", "stable-1.7"] {
            assert_eq!(Release::parse(text), Some(KubeVersion(7).into()), "{text}");
        }
        for text in ["", "stable", "latest", "v2.0.0", "1.x"] {
            assert_eq!(Release::parse(text), None, "{text}");
        }
    }
}
