//! The one interface of every stage.

use std::ops::BitOr;

use clearance_cluster::{Cluster, View};
use clearance_model::{Object, workload::Workload};

use crate::{Draft, Request, Ruling, StageName};

/// What a stage reads of a workload beyond the typed pod. Workloads that agree in all that any stage
/// reads share one verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reads(u8);

impl Reads {
    pub const TYPED: Self = Self(0);
    pub const LABELS: Self = Self(1);
    pub const ANNOTATIONS: Self = Self(2);
    /// All of `spec` but `nodeName`.
    pub(crate) const SPEC: Self = Self(4);
    /// The name, the node, or anything else that sets one replica apart.
    pub const IDENTITY: Self = Self(8);
    /// The name of a pod's controller.
    pub const OWNER: Self = Self(16);

    /// It needs the object as JSON, with every patch of the stages before it.
    pub const JSON: Self = Self(32);
    /// All of a pod that its replicas share.
    pub const TEMPLATE: Self = Self(Self::LABELS.0 | Self::ANNOTATIONS.0 | Self::SPEC.0);

    /// Whether this takes in any of `other`.
    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// All that `workload` has, less what sets a controller's pod apart from its replicas.
    pub fn all_of(workload: &Object<Workload>) -> Self {
        let is_replica = workload.is_pod() && workload.meta.controller().is_some();
        Self::TEMPLATE | if is_replica { Self::OWNER } else { Self::IDENTITY }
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
/// Every stage runs even after a refusal, so that a user learns of all objections at once.
pub trait Stage: Sync {
    fn name(&self) -> StageName;

    /// Whether it has anything to do in this cluster. It is asked once.
    fn is_active(&self, cluster: &Cluster) -> bool {
        cluster.control_plane.plugin(self.name().0) != Some(false)
    }

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        request.is_new_pod()
    }

    fn reads(&self, _: View<'_>, _: &Object<Workload>) -> Reads {
        Reads::TYPED
    }

    /// Whether it may refuse a bare pod that is running, and so was admitted.
    fn judges_running(&self, _: View<'_>) -> bool {
        false
    }

    /// Whether its verdicts take in what the webhook of this name does.
    fn answers_webhook(&self, _: &Cluster, _name: &str) -> bool {
        false
    }

    /// It runs a second time if a policy has changed the object.
    fn mutate<'c>(&self, _: &Request<'c, '_>, _: &mut Draft<'c>) -> Ruling {
        Ruling::Pass
    }

    fn validate<'c>(&self, _: &Request<'c, '_>, _: &mut Draft<'c>) -> Ruling {
        Ruling::Pass
    }
}
