//! What a live cluster said about itself when its objects were listed.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::release::Release;
use crate::{
    Text,
    version::{KubeVersion, OpenShiftVersion},
};

/// The keys of a workload that a snapshot leaves out, in whole or in part, since they may hold a credential.
pub const REDACTED_FIELDS: &[&str] =
    &["annotations", "args", "command", "env", "httpGet", "httpHeaders", "options", "repository", "volumeAttributes"];

/// The head of a listing. With it, the facts hold every object of every kind that is not `forbidden`.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Snapshot {
    pub version: SnapshotVersion,
    /// The API server's `gitVersion`.
    pub release: Text,
    /// Whether it serves SCCs.
    pub openshift: bool,
    #[serde(default)]
    pub forbidden: Vec<Forbidden>,
}

/// The version of the format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(try_from = "i64", into = "i64")]
pub enum SnapshotVersion {
    One = 1,
}

impl TryFrom<i64> for SnapshotVersion {
    type Error = String;

    fn try_from(found: i64) -> Result<Self, String> {
        (found == 1)
            .then_some(Self::One)
            .ok_or_else(|| format!("this release of clearance reads version 1, not {found}"))
    }
}

impl From<SnapshotVersion> for i64 {
    fn from(version: SnapshotVersion) -> Self {
        version as Self
    }
}

/// A kind that the user may not list across the cluster.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Forbidden {
    pub kind: Text,
    /// As RBAC names it, with its group.
    pub resource: Text,
    /// The one namespace in which it could be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub except: Option<Text>,
}

impl fmt::Display for Forbidden {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the permission `list` on `{}`", self.resource)
    }
}

impl Snapshot {
    /// The release, if it is one of Kubernetes.
    pub fn parsed_release(&self) -> Option<Release> {
        Release::parse(&self.release)
    }

    /// The modelled release that is nearest to the cluster's.
    pub fn kube_version(&self) -> KubeVersion {
        self.parsed_release().map_or(KubeVersion::NEWEST, |release| release.minor().min(KubeVersion::NEWEST))
    }

    /// On OpenShift, the modelled release that is nearest to the one with this Kubernetes inside.
    pub fn openshift_version(&self) -> Option<OpenShiftVersion> {
        let mut releases = (OpenShiftVersion::OLDEST.0..=OpenShiftVersion::NEWEST.0).map(OpenShiftVersion);
        let holding = releases.rfind(|release| release.kubernetes() <= self.kube_version());
        self.openshift.then_some(holding.unwrap_or(OpenShiftVersion::OLDEST))
    }
}

/// The arguments of Kyverno's controller that a snapshot keeps: whether PolicyExceptions count, and where.
pub const KYVERNO_FLAGS: [&str; 2] = ["--enablePolicyException", "--exceptionNamespace"];
