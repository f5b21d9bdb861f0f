//! Releases of Kubernetes and OpenShift.

use std::{fmt, str::FromStr};

use serde_with::DeserializeFromStr;

/// A Kubernetes release, `1.MINOR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, DeserializeFromStr)]
pub struct KubeVersion(pub u32);

impl KubeVersion {
    /// The newest release that is modelled.
    pub const NEWEST: Self = Self(37);
}

/// An OpenShift release, `4.MINOR`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, DeserializeFromStr)]
pub struct OpenShiftVersion(pub u32);

impl OpenShiftVersion {
    /// The oldest release that is modelled.
    pub const OLDEST: Self = Self(9);
    /// The newest release that is modelled.
    pub const NEWEST: Self = Self(22);

    /// The Kubernetes release inside this one.
    pub fn kubernetes(self) -> KubeVersion {
        KubeVersion(self.0 + 13)
    }
}

/// A version that is malformed or outside the modelled range.
#[derive(Debug, thiserror::Error)]
#[error("expected a version from {major}.{oldest} to {major}.{newest}")]
pub struct UnsupportedVersion {
    major: u32,
    oldest: u32,
    newest: u32,
}

/// Reads `1.34`, `v1.34.3`, `1.34+` and `v1.34.3-eks-1` alike.
fn parse_minor(text: &str, supported: UnsupportedVersion) -> Result<u32, UnsupportedVersion> {
    let mut numbers = text.strip_prefix('v').unwrap_or(text).split(['.', '-', '+']).map(str::parse::<u32>);
    match (numbers.next(), numbers.next()) {
        (Some(Ok(major)), Some(Ok(minor)))
            if major == supported.major && (supported.oldest..=supported.newest).contains(&minor) =>
        {
            Ok(minor)
        }
        _ => Err(supported),
    }
}

impl FromStr for KubeVersion {
    type Err = UnsupportedVersion;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse_minor(text, UnsupportedVersion { major: 1, oldest: 0, newest: Self::NEWEST.0 }).map(Self)
    }
}

impl FromStr for OpenShiftVersion {
    type Err = UnsupportedVersion;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse_minor(text, UnsupportedVersion { major: 4, oldest: Self::OLDEST.0, newest: Self::NEWEST.0 }).map(Self)
    }
}

impl fmt::Display for KubeVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

impl fmt::Display for OpenShiftVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "4.{}", self.0)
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
    }

    #[test]
    fn refuses_versions_that_are_not_modelled() {
        for text in ["", "1", "2.0", "1.99", "latest"] {
            assert!(text.parse::<KubeVersion>().is_err(), "{text}");
        }
        assert!("4.8".parse::<OpenShiftVersion>().is_err());
    }
}
