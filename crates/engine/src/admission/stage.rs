//! The one interface of every stage.

use std::ops::BitOr;

use super::{
    draft::Draft,
    record::{Ruling, StageName},
    request::Request,
};
use crate::{
    cluster::{Cluster, View},
    model::{Object, workload::Workload},
};

/// What a stage reads of a workload beyond the typed pod and its demands. Workloads that agree in all that any stage
/// reads share one verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reads(u8);

impl Reads {
    pub const TYPED: Self = Self(0);
    pub const LABELS: Self = Self(1);
    pub const ANNOTATIONS: Self = Self(2);
    /// All of `spec` but `nodeName`.
    pub const SPEC: Self = Self(4);
    /// The name, the node, or anything else that sets one replica apart.
    pub const IDENTITY: Self = Self(8);
    /// The name of a pod's controller.
    pub const OWNER: Self = Self(16);

    /// Whether this takes in any of `other`.
    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether the whole object has to be loaded.
    pub(super) fn is_whole(self) -> bool {
        self.overlaps(Self::LABELS | Self::ANNOTATIONS | Self::SPEC)
    }
}

impl BitOr for Reads {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// One plugin of the API server. It knows nothing of its neighbours.
///
/// A controller's own object is mutated and validated first, then its pod. Every stage runs even after a refusal, so
/// that a user learns of all objections at once.
pub trait Stage: Sync {
    fn name(&self) -> StageName;

    /// Whether it has anything to do in this cluster. It is asked once.
    fn is_active(&self, cluster: &Cluster) -> bool {
        cluster.control_plane.plugin(self.name().0) != Some(false)
    }

    fn reads(&self, _: View<'_>, _: &Object<Workload>) -> Reads {
        Reads::TYPED
    }

    /// Whether it may refuse a bare pod that is running, and so was admitted.
    fn judges_running(&self, _: View<'_>) -> bool {
        false
    }

    fn mutate_controller<'c>(&self, _: &Request<'c, '_>, _: &mut Draft<'c>) -> Ruling {
        Ruling::Pass
    }

    fn validate_controller<'c>(&self, _: &Request<'c, '_>, _: &mut Draft<'c>) -> Ruling {
        Ruling::Pass
    }

    /// It runs a second time if a policy has changed the pod.
    fn mutate<'c>(&self, _: &Request<'c, '_>, _: &mut Draft<'c>) -> Ruling {
        Ruling::Pass
    }

    fn validate<'c>(&self, _: &Request<'c, '_>, _: &mut Draft<'c>) -> Ruling {
        Ruling::Pass
    }
}
