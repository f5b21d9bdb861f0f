//! The workloads and claims that a change removes.

use clearance_cluster::{Cluster, ObjectRef};
use clearance_model::{ObjectName, api_resource::static_kind};
use foldhash::HashSet;
use itertools::Itertools;
use serde::Serialize;

use crate::Loaded;

#[derive(Debug, Serialize)]
pub(crate) struct Removed {
    #[serde(flatten)]
    pub object: ObjectName,
    /// Where it was before the change.
    pub file: String,
    pub line: u32,
}

fn under_review(cluster: &Cluster) -> impl Iterator<Item = (ObjectName, ObjectRef<'_>)> {
    let wanted =
        cluster.objects().filter(|one| one.position < cluster.workloads.len() || one.kind == "PersistentVolumeClaim");
    wanted.filter(|one| cluster.is_reported(one.origin)).map(|one| {
        let namespace = if one.namespace.is_empty() { cluster.settings.default_namespace() } else { one.namespace };
        (ObjectName { kind: static_kind(one.kind), namespace: namespace.into(), name: one.name.into() }, one)
    })
}

pub(crate) fn between(before: &Loaded, after: &Loaded) -> Vec<Removed> {
    // What cannot be read may still be there.
    if !after.errors.is_empty() {
        return Vec::new();
    }
    let sources: HashSet<_> = after.sources.iter().map(|(_, source)| source.name.as_str()).collect();
    let names: HashSet<_> = under_review(&after.cluster).map(|(name, _)| name).collect();
    let placed: HashSet<_> =
        under_review(&after.cluster).map(|(name, one)| (name, after.sources.name(one.origin.source))).collect();
    let gone = under_review(&before.cluster).filter(|(name, one)| {
        // Its namesake in another overlay is another object.
        let source = before.sources.name(one.origin.source);
        let is_own = before.cluster.scopes.is_alternative(one.origin.source) && sources.contains(source);
        if is_own { !placed.contains(&(name.clone(), source)) } else { !names.contains(name) }
    });
    let removed = gone.map(|(object, one)| Removed {
        object,
        file: before.sources.name(one.origin.source).into(),
        line: one.origin.line,
    });
    removed.sorted_by(|one, other| one.object.cmp(&other.object)).collect()
}
