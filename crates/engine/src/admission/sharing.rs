//! Which workloads may share one trace: those that agree in all that any stage reads.

use std::hash::Hash;

use super::{chain, stage::Reads};
use crate::{
    cluster::{Cluster, Details},
    model::{Object, address::ByAddress, fields::Fingerprint, workload::Workload},
};

/// A workload, with what stages read of it outside its typed pod.
pub(crate) struct Keyed<'c> {
    pub workload: &'c Object<Workload>,
    details: Option<&'c Details>,
    /// Of the rest that is read. `None` where no other workload may share the trace.
    rest: Option<Fingerprint>,
}

impl<'c> Keyed<'c> {
    pub fn new(cluster: &'c Cluster, workload: &'c Object<Workload>) -> Self {
        let (reads, particulars) = (chain::reads(cluster.view_from(workload), workload), cluster.particulars(workload));
        let rest = match particulars {
            _ if reads == Reads::TYPED => Some(Fingerprint::default()),
            // The digests are of a pod, and say nothing of a controller's own object.
            Some(own) if workload.is_pod() && !reads.overlaps(Reads::IDENTITY) => {
                let parts =
                    [(Reads::SPEC, own.spec), (Reads::LABELS, own.labels), (Reads::ANNOTATIONS, own.annotations)];
                let owner =
                    workload.meta.controller().filter(|_| reads.overlaps(Reads::OWNER)).map(|owner| &owner.name);
                Some(Fingerprint::of((parts.map(|(part, digest)| reads.overlaps(part).then_some(digest)), owner)))
            }
            _ => None,
        };
        Self { workload, details: particulars.map(|own| &*own.details), rest }
    }

    /// Readers share identical pods and details, so their addresses stand for them.
    pub fn key(&self) -> impl Hash + Eq + use<'c> {
        let workload = self.workload;
        let rest = self.rest.ok_or(ByAddress(workload));
        let pod = (ByAddress(&*workload.pod), self.details.map(ByAddress), rest);
        let place = (workload.origin.source, workload.namespace(), workload.meta.namespace_defaulted);
        let owner = workload.meta.controller().map(|owner| owner.kind.as_str());
        let maker =
            (workload.kind, owner, workload.pod.is_mirror().then_some(&workload.node_name), workload.is_stored());
        (pod, place, maker, &workload.claim_templates, workload.token_volume.is_some())
    }
}
