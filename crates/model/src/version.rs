//! Releases of Kubernetes and OpenShift.

use std::{fmt, str::FromStr};

use itertools::Itertools;
use serde_with::DeserializeFromStr;

/// A Kubernetes release, `1.MINOR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, DeserializeFromStr)]
pub struct KubeVersion(pub u32);

impl KubeVersion {
    /// The newest release that is modelled.
    pub const NEWEST: Self = Self(37);
}

/// An OpenShift release, `4.MINOR`. The numbers go on past 4.23, so that 24 is 5.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, DeserializeFromStr)]
pub struct OpenShiftVersion(pub u32);

impl OpenShiftVersion {
    /// The oldest release that is modelled.
    pub(crate) const OLDEST: Self = Self(9);
    /// The newest release that is modelled.
    pub const NEWEST: Self = Self::FIFTH;
    /// The release that is meant where none is named: the last that enforces no Pod Security level by default.
    pub const DEFAULT: Self = Self(22);
    /// 5.0, which has the Kubernetes of 4.23.
    const FIFTH: Self = Self(24);

    /// The Kubernetes release inside this one.
    pub fn kubernetes(self) -> KubeVersion {
        KubeVersion(self.0 + if self < Self::FIFTH { 13 } else { 12 })
    }
}

/// A version that is malformed or outside the modelled range.
#[derive(Debug, thiserror::Error)]
#[error("expected a version from {range}")]
pub struct UnsupportedVersion {
    range: String,
}

/// Reads `1.34`, `v1.34.3`, `1.34+` and `v1.34.3-eks-1` alike.
fn parse<V: fmt::Display>(
    text: &str,
    modelled: impl DoubleEndedIterator<Item = V> + Clone,
) -> Result<V, UnsupportedVersion> {
    let release = text.strip_prefix('v').unwrap_or(text).split(['.', '-', '+']).take(2).join(".");
    modelled.clone().rfind(|known| known.to_string() == release).ok_or_else(|| {
        let ends = modelled.clone().take(1).chain(modelled.rev().take(1));
        UnsupportedVersion { range: ends.format(" to ").to_string() }
    })
}

impl FromStr for KubeVersion {
    type Err = UnsupportedVersion;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse(text, (0..=Self::NEWEST.0).map(Self))
    }
}

impl FromStr for OpenShiftVersion {
    type Err = UnsupportedVersion;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse(text, (Self::OLDEST.0..=Self::NEWEST.0).map(Self))
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

impl fmt::Display for OpenShiftVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.checked_sub(Self::FIFTH.0) {
            Some(minor) => write!(f, "5.{minor}"),
            None => write!(f, "4.{}", self.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_versions_as_servers_print_them() {
        for text in ["1.34", "v1.34.3", "1.34+", "v1.34.3-eks-1"] {
            assert_eq!(text.parse::<KubeVersion>().unwrap(), KubeVersion(34));
        }
        assert_eq!("4.20".parse::<OpenShiftVersion>().unwrap().kubernetes(), KubeVersion(33));
        for text in ["4.23", "5.0"] {
            let release = text.parse::<OpenShiftVersion>().unwrap();
            assert_eq!((release.to_string().as_str(), release.kubernetes()), (text, KubeVersion(36)));
        }
    }

    #[test]
    fn refuses_versions_that_are_not_modelled() {
        for text in ["", "1", "2.0", "1.99", "latest"] {
            assert!(text.parse::<KubeVersion>().is_err(), "{text}");
        }
        for text in ["4.8", "4.24", "5.1"] {
            assert!(text.parse::<OpenShiftVersion>().is_err(), "{text}");
        }
    }
}
