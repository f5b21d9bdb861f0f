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

/// Whether the facts hold this object if the cluster does. An empty `namespace` or `name` stands for any.
pub(super) fn is_complete(view: View<'_>, sort: LookupKind<'_>, namespace: &str, name: &str) -> bool {
    let kind = match sort {
        _ if view.snapshot().is_none() => None,
        LookupKind::Kind { kind, .. } => Some(kind),
        LookupKind::Resource { group, plural } => {
            view.cluster.resources().find(|one| one.group == group && one.plural == plural).map(|one| one.kind())
        }
    };
    // A listing leaves out the controllers that another has made.
    kind.filter(|kind| !matches!(*kind, "ReplicaSet" | "Job" | "ReplicationController")).is_some_and(|kind| {
        let parts = [
            kind.to_owned(),
            format!("{kind}/{namespace}/"),
            format!("{kind}/{namespace}/{name}"),
            format!("{kind}//{name}"),
        ];
        parts.iter().any(|part| view.has_listed(part, namespace))
    })
}

/// Whether the user has given `object` as what the cluster holds. Beside a listing, the manifests under review say
/// nothing of that.
pub(super) fn is_given(cluster: &Cluster, object: ObjectRef<'_>) -> bool {
    cluster.snapshot().is_none()
        || !cluster.is_reported(object.origin) && !concealment::is_listed(cluster, shown(cluster, object))
}

/// The kinds that Gatekeeper is told to sync, or all where the facts do not say. No policy is shown a Secret.
pub(super) fn inventory(cluster: &Cluster) -> &Inventory {
    cluster.derived::<Cache>().inventory.get_or_init(|| {
        let synced: Vec<_> = Sets::of(cluster).documents.iter().flat_map(|one| synced(&one.value)).collect();
        let is_open = synced.is_empty() && cluster.snapshot().is_none();
        let is_synced = |kind: &StoredKind| synced.contains(&LookupKind::Kind { group: &kind.group, kind: &kind.name });
        let kinds = cluster.kinds().filter(|kind| kind.name != "Secret" && (is_open || is_synced(kind)));
        let objects = kinds.flat_map(|kind| kind.list(cluster.view(), "")).map(|object| shown(cluster, object));
        let is_whole = |sort: LookupKind<'_>| {
            let has_given =
                |kind: &StoredKind| kind.list(cluster.view(), "").into_iter().any(|one| is_given(cluster, one));
            sort.name() != "Secret"
                && (cluster.snapshot().is_none()
                    || is_complete(cluster.view(), sort, "", "")
                    || kind(cluster, sort).is_some_and(has_given))
        };
        let synced = synced.iter().map(|sort| (sort.name().into(), is_whole(*sort))).collect();
        Inventory { synced, ..Inventory::new(objects) }
    })
}
