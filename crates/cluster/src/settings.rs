//! What the caller says about the cluster, beside its objects.

use std::sync::Arc;

use clearance_model::{
    Text,
    image::Images,
    level::Standard,
    recipe::Recipe,
    release::Release,
    route::SourceId,
    selinux::SelinuxSettings,
    user::User,
    version::{KubeVersion, OpenShiftVersion},
};

use super::VolumeSettings;
use crate::{DryRuns, Runtime};

/// The distribution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Platform {
    #[default]
    Kubernetes,
    OpenShift(OpenShiftVersion),
}

/// The cluster's configuration. The default is the newest plain Kubernetes.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The release that the caller named. [`Cluster::kube_version`](super::Cluster::kube_version) fills the gap.
    pub kube_version: Option<KubeVersion>,
    /// The same in full, which matters when it is a pre-release.
    pub kube_release: Option<Release>,
    pub platform: Platform,
    /// Only the SCCs and SCC grants in the input exist.
    pub no_builtin_sccs: bool,
    /// Nodes enforce SELinux, as they always do on OpenShift.
    pub selinux: bool,
    /// Where the nodes' SELinux policy differs from the built-in tables.
    pub selinux_policy: SelinuxSettings,
    /// The nodes' runtime, where the caller names it.
    pub runtime: Option<Runtime>,
    /// The images that the nodes would pull. `None` where no image was asked for.
    pub images: Option<Arc<Images>>,
    /// `None` unless a live cluster is asked for its own verdicts.
    pub dry_runs: Option<Arc<DryRuns>>,
    /// The live cluster's own namesakes of the objects under review, whole. `None` where it was not asked for them.
    pub stored: Option<Arc<crate::Cluster>>,
    /// The live cluster's ConfigMaps and Secrets. `None` where it was not asked for them.
    pub stored_data: Option<Arc<crate::StoredData>>,
    /// Further drivers, and protected volumes.
    pub volumes: VolumeSettings,
    /// What the user's own operators build. These come before the built-in recipes.
    pub recipes: Arc<[Recipe]>,
    /// Judge as if every namespace enforced this.
    pub level: Option<Standard>,
    /// Who creates bare pods, or asks.
    pub user: Option<User>,
    /// The namespace that the caller named for objects that name none.
    pub namespace: Option<Text>,
    /// The time in seconds since 1970. Without it, no certificate is judged by its dates.
    pub now: Option<i64>,
    /// Objects from earlier sources are facts only: nothing is reported about them.
    pub first_reported: SourceId,
}

impl Settings {
    /// The namespace of objects that name none.
    pub fn default_namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    /// The OpenShift release, on OpenShift.
    pub fn openshift(&self) -> Option<OpenShiftVersion> {
        match self.platform {
            Platform::Kubernetes => None,
            Platform::OpenShift(version) => Some(version),
        }
    }
}
