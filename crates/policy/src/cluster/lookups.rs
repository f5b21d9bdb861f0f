//! The cluster's objects as a policy may see them, each parsed when a policy first asks for it.

use std::sync::OnceLock;

use clearance_api::defaults;
use clearance_cluster::{Cluster, ObjectRef, StoredKind, View};
use serde_json::Value;

use super::{concealment, sets::Sets};
use crate::{facts::LookupKind, inventory::Inventory, needs::synced};

#[derive(Default)]
struct Cache {
    /// By position among the cluster's objects.
    objects: OnceLock<Vec<OnceLock<Box<Value>>>>,
    inventory: OnceLock<Inventory>,
}

pub(super) fn kind<'c>(cluster: &'c Cluster, wanted: LookupKind<'_>) -> Option<&'c StoredKind> {
    match wanted {
        LookupKind::Kind { group, kind } => cluster.kind(group, kind),
        LookupKind::Resource { group, plural } => {
            cluster.kinds().find(|kind| kind.plural == plural && kind.group == group)
        }
    }
}

pub(super) fn shown<'c>(cluster: &'c Cluster, object: ObjectRef<'_>) -> &'c Value {
    let all = cluster.derived::<Cache>().objects.get_or_init(|| cluster.objects().map(|_| OnceLock::new()).collect());
    all[object.position].get_or_init(|| {
        let Some(written) = cluster.original(object.origin) else { return Box::default() };
        let mut value =
            defaults::submitted_object(cluster.view(), written, object.api_version, object.kind, object.namespace);
        concealment::of_fact(cluster, &mut value);
        value.into()
    })
}

pub(super) fn list<'c>(view: View<'c>, kind: &'c StoredKind, namespace: &str) -> Vec<&'c Value> {
    kind.list(view, namespace).into_iter().map(|object| shown(view.cluster, object)).collect()
}

/// The kinds that Gatekeeper is told to sync, or all where the facts do not say. No policy is shown a Secret.
pub(super) fn inventory(cluster: &Cluster) -> &Inventory {
    cluster.derived::<Cache>().inventory.get_or_init(|| {
        let synced: Vec<_> = Sets::of(cluster).documents.iter().flat_map(|one| synced(&one.value)).collect();
        let is_open = synced.is_empty() && cluster.snapshot().is_none();
        let is_synced = |kind: &StoredKind| synced.contains(&LookupKind::Kind { group: &kind.group, kind: &kind.name });
        let kinds = cluster.kinds().filter(|kind| kind.name != "Secret" && (is_open || is_synced(kind)));
        Inventory::new(kinds.flat_map(|kind| list(cluster.view(), kind, "")))
    })
}
