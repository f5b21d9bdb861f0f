//! Which workloads may share one trace: those that agree in all that any stage reads.

use std::hash::Hash;

use clearance_cluster::Cluster;
use clearance_model::{Object, address::ByAddress, fields::Fingerprint, workload::Workload};

use crate::{Chain, Reads};

/// A workload, with what stages read of it outside its typed pod.
pub struct Keyed<'c> {
    pub workload: &'c Object<Workload>,

    /// Of the rest that is read. `None` where no other workload may share the trace.
    rest: Option<Fingerprint>,
}

impl<'c> Keyed<'c> {
    pub fn new(chain: &Chain, cluster: &'c Cluster, workload: &'c Object<Workload>) -> Self {
        let rest = match (chain.reads(cluster.view_from(workload), workload), workload.fingerprints) {
            _ if workload.built().is_some() => None,
            (Reads::TYPED, _) => Some(Fingerprint::default()),
            // The digests are of a pod, and say nothing of a controller's own object.
            (reads, own) if workload.is_pod() && !reads.overlaps(Reads::IDENTITY) => {
                let parts =
                    [(Reads::SPEC, own.spec), (Reads::LABELS, own.labels), (Reads::ANNOTATIONS, own.annotations)];
                let owner =
                    workload.meta.controller().filter(|_| reads.overlaps(Reads::OWNER)).map(|owner| &owner.name);
                Some(Fingerprint::of((parts.map(|(part, digest)| reads.overlaps(part).then_some(digest)), owner)))
            }
            _ => None,
        };
        Self { workload, rest }
    }

    /// Readers share identical pods, so their addresses stand for them.
    pub fn key(&self) -> impl Hash + Eq + use<'c> {
        let workload = self.workload;
        let rest = self.rest.ok_or(ByAddress(workload));
        let pod = (ByAddress(&*workload.pod), rest);
        let place = (workload.origin.source, workload.namespace(), workload.meta.namespace_defaulted);
        let owner = workload.meta.controller().map(|owner| owner.kind.as_str());
        let maker =
            (workload.kind, owner, workload.pod.is_mirror().then_some(&workload.node_name), workload.is_stored());
        let operator = workload.body.operated.as_ref().and_then(|operated| operated.operator.as_ref());
        (pod, place, maker, operator, &workload.claim_templates, workload.token_volume.is_some())
    }
}
