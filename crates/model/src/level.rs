//! Pod Security levels, and the cluster-wide configuration that names them.

use std::{
    fmt,
    ops::{Index, IndexMut},
    str::FromStr,
};

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::{Text, version::KubeVersion};

/// A Pod Security Standard. A greater level is stricter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    #[default]
    Privileged,
    Baseline,
    Restricted,
}

impl Level {
    /// Every level, strictest first.
    pub const STRICTEST_FIRST: [Self; 3] = [Self::Restricted, Self::Baseline, Self::Privileged];
}

/// The revision of the standards that a namespace pins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum PolicyVersion {
    #[default]
    Latest,
    Pinned(KubeVersion),
}

impl PolicyVersion {
    /// The revision that `server` applies: it knows none newer than itself.
    pub fn on(self, server: KubeVersion) -> KubeVersion {
        match self {
            Self::Latest => server,
            Self::Pinned(version) => version.min(server),
        }
    }
}

/// A level at a revision, written `restricted:v1.30`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct Standard {
    pub level: Level,
    pub version: PolicyVersion,
}

/// A level or version that Pod Security does not know, in the API server's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidStandard {
    #[error("must be one of privileged, baseline, restricted")]
    Level,
    #[error(r#"must be "latest" or "v1.x""#)]
    Version,
}

impl FromStr for Level {
    type Err = InvalidStandard;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "privileged" => Ok(Self::Privileged),
            "baseline" => Ok(Self::Baseline),
            "restricted" => Ok(Self::Restricted),
            _ => Err(InvalidStandard::Level),
        }
    }
}

impl FromStr for PolicyVersion {
    type Err = InvalidStandard;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "latest" {
            return Ok(Self::Latest);
        }
        let digits = text.strip_prefix("v1.").ok_or(InvalidStandard::Version)?;
        // The round trip refuses a sign and leading zeros.
        let minor = digits.parse::<u32>().ok().filter(|minor| minor.to_string() == digits);
        minor.map(|minor| Self::Pinned(KubeVersion(minor))).ok_or(InvalidStandard::Version)
    }
}

impl FromStr for Standard {
    type Err = InvalidStandard;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (level, version) = text.split_once(':').unwrap_or((text, "latest"));
        Ok(Self { level: level.parse()?, version: version.parse()? })
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for PolicyVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Latest => f.write_str("latest"),
            Self::Pinned(version) => write!(f, "v{version}"),
        }
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.level, self.version)
    }
}

/// What Pod Security does about a violation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Enforce,
    Audit,
    Warn,
}

impl Mode {
    /// In the order in which the API server lists them.
    pub const ALL: [Self; 3] = [Self::Enforce, Self::Audit, Self::Warn];

    /// The label that gives a namespace's level for this mode.
    pub fn level_label(self) -> &'static str {
        let version = self.version_label();
        version.strip_suffix("-version").unwrap_or(version)
    }

    /// What an invalid value of that label counts as.
    pub fn level_if_invalid(self) -> Level {
        if self == Self::Enforce { Level::Restricted } else { Level::Privileged }
    }

    /// The label that pins its version.
    pub fn version_label(self) -> &'static str {
        match self {
            Self::Enforce => "pod-security.kubernetes.io/enforce-version",
            Self::Audit => "pod-security.kubernetes.io/audit-version",
            Self::Warn => "pod-security.kubernetes.io/warn-version",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The standard for each of Pod Security's modes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "WrittenDefaults")]
pub struct Modes {
    pub enforce: Standard,
    pub warn: Standard,
    pub audit: Standard,
}

impl Index<Mode> for Modes {
    type Output = Standard;

    fn index(&self, mode: Mode) -> &Standard {
        match mode {
            Mode::Enforce => &self.enforce,
            Mode::Audit => &self.audit,
            Mode::Warn => &self.warn,
        }
    }
}

impl IndexMut<Mode> for Modes {
    fn index_mut(&mut self, mode: Mode) -> &mut Standard {
        match mode {
            Mode::Enforce => &mut self.enforce,
            Mode::Audit => &mut self.audit,
            Mode::Warn => &mut self.warn,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
struct WrittenDefaults {
    enforce: Text,
    enforce_version: Text,
    warn: Text,
    warn_version: Text,
    audit: Text,
    audit_version: Text,
}

impl TryFrom<WrittenDefaults> for Modes {
    type Error = String;

    fn try_from(written: WrittenDefaults) -> Result<Self, String> {
        fn or_default<T: FromStr<Err = InvalidStandard> + Default>(text: &str) -> Result<T, String> {
            if text.is_empty() { Ok(T::default()) } else { text.parse().map_err(|why| format!("`{text}` {why}")) }
        }
        let standard = |level: &str, version: &str| -> Result<Standard, String> {
            Ok(Standard { level: or_default(level)?, version: or_default(version)? })
        };
        Ok(Self {
            enforce: standard(&written.enforce, &written.enforce_version)?,
            warn: standard(&written.warn, &written.warn_version)?,
            audit: standard(&written.audit, &written.audit_version)?,
        })
    }
}

/// A `PodSecurityConfiguration`: what holds where a namespace has no label.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSecurityConfiguration {
    pub api_version: Text,
    pub defaults: Modes,
    pub exemptions: Exemptions,
}

/// What Pod Security does not judge.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Exemptions {
    pub usernames: Vec<Text>,
    pub namespaces: Vec<Text>,
    pub runtime_classes: Vec<Text>,
}
