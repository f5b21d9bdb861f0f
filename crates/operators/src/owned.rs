//! The workloads of the input that a custom resource owns.

use clearance_cluster::Cluster;
use clearance_model::{OwnerReference, Text, data::kinds::BuiltInKind, workload::WorkloadKind};
use foldhash::HashMap;

/// No operator stacks its resources deeper, and owners may form a circle.
const MOST_OWNERS: usize = 4;

/// The custom resource behind one of the cluster's workloads.
pub(crate) struct Ownership {
    /// Among the cluster's workloads.
    pub position: usize,
    /// The kind and name of its owner, and of that one's owners as far as the input has them.
    pub owners: Vec<(Text, Text)>,
    /// The resource owns it, and not a controller in between.
    pub is_direct: bool,
}

fn is_custom(owner: &OwnerReference) -> bool {
    WorkloadKind::named(&owner.kind).is_none() && BuiltInKind::named(&owner.kind).next().is_none()
}

pub(crate) fn ownerships(cluster: &Cluster) -> Vec<Ownership> {
    let owned = || {
        cluster.workloads.iter().enumerate().filter_map(|(position, one)| Some((position, one, one.meta.controller()?)))
    };
    let mut chains = HashMap::default();
    let (mut all, mut controllers) = (Vec::new(), HashMap::default());
    for (position, workload, owner) in owned().filter(|(.., owner)| is_custom(owner)) {
        let chain = chains.entry((workload.namespace(), &owner.kind, &owner.name));
        let owners = chain.or_insert_with(|| chain_of(cluster, workload.namespace(), owner)).clone();
        if !workload.is_pod() {
            controllers.insert((workload.namespace(), workload.kind, workload.name()), owners.clone());
        }
        all.push(Ownership { position, owners, is_direct: true });
    }
    for (position, workload, owner) in owned().take_while(|_| !controllers.is_empty()) {
        let owners = owner.lineage().find_map(|(kind, name)| controllers.get(&(workload.namespace(), kind, name)));
        all.extend(owners.map(|owners| Ownership { position, owners: owners.clone(), is_direct: false }));
    }
    all
}

fn chain_of(cluster: &Cluster, namespace: &str, first: &OwnerReference) -> Vec<(Text, Text)> {
    let next = |owner: &OwnerReference| {
        let mut kinds = cluster.kinds().filter(|kind| kind.name == owner.kind);
        let object = kinds.find_map(|kind| kind.get(cluster.view(), namespace, &owner.name))?;
        let meta = cluster.originals.with_tree(object.origin, |object| clearance_manifest::meta_of(object).ok())??;
        meta.controller().cloned()
    };
    std::iter::successors(Some(first.clone()), next).take(MOST_OWNERS).map(|owner| (owner.kind, owner.name)).collect()
}
