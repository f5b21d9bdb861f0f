//! The object that a manifest replaces, which makes its request an update.

use clearance_api::{Sent, Update};
use clearance_cluster::{Cluster, ObjectRef, View};
use clearance_model::{
    api_resource::group_of,
    data::kinds::BuiltInKind,
    json_edit::set,
    route,
    route::{Origin, SourceId},
    snapshot::REDACTED_FIELDS,
    workload::WorkloadKind,
};
use foldhash::HashMap;
use serde_json::Value;

use crate::{Body, Request};

/// The input as it was at an earlier commit.
#[derive(Debug)]
pub struct Earlier<'e> {
    pub cluster: &'e Cluster,
    /// For each source of the later input, the one of the same name.
    pub sources: HashMap<SourceId, SourceId>,
}

/// An earlier definition of an object, in the cluster that holds it.
#[derive(Clone, Copy, Debug)]
pub struct Namesake<'n> {
    pub cluster: &'n Cluster,
    pub object: ObjectRef<'n>,
}

impl<'n> Namesake<'n> {
    /// The one in the live cluster, or among the facts, or else the one of the earlier commit.
    pub fn of(request: &Request<'n, 'n>) -> Option<Self> {
        let (view, Body::At(origin)) = (request.view, request.object) else { return None };
        let has_facts = view.settings.first_reported > SourceId(1) || view.settings.stored.is_some();
        if !(has_facts || request.earlier.is_some())
            || request.is_stored()
            || !view.is_reported(origin)
            || request.name.is_empty()
        {
            return None;
        }
        let all = |cluster: &'n Cluster| {
            let kind = cluster.kind(request.resource.group(), request.resource.kind);
            kind.into_iter().flat_map(move |kind| kind.definitions(cluster, request.namespace, request.name))
        };
        if let Some(live) = view
            .cluster
            .settings
            .stored
            .as_deref()
            .and_then(|cluster| Some(Self { cluster, object: all(cluster).next()? }))
        {
            return Some(live);
        }
        if let Some(object) = all(view.cluster).rfind(|one| !view.is_reported(one.origin)) {
            return Some(Self { cluster: view.cluster, object });
        }
        let Earlier { cluster, sources } = request.earlier?;
        let before: Vec<_> = all(cluster).filter(|one| cluster.is_reported(one.origin)).collect();
        let in_same_source = before.iter().rfind(|one| sources.get(&origin.source) == Some(&one.origin.source));
        // It has moved to another file. Among alternatives, nothing tells which was which.
        let moved = before.first().filter(|_| before.len() == 1 && all(view.cluster).count() == 1);
        Some(Self { cluster, object: *in_same_source.or(moved)? })
    }

    /// `None` where the object is judged as a creation all the same.
    pub(crate) fn update(self, request: &Request<'_, '_>, origin: Origin) -> Option<Update> {
        let (view, resource) = (request.view, request.resource);
        let (mut old, mut new) = (self.cluster.original(self.object.origin)?, view.original(origin)?);
        let is_stored = !old["metadata"]["uid"].is_null();
        // What a change leaves as it is must still be possible to create.
        let is_untouched = !is_stored && old == new && !std::ptr::eq(self.cluster, view.cluster);
        let is_converted = self.object.api_version != resource.api_version
            && BuiltInKind::named(resource.kind).all(|kind| kind.group() != group_of(resource.api_version));
        if is_untouched
            || is_converted
            || new["metadata"]["name"].is_null()
            || request.install().recreates
            || !(is_stored || self.is_valid())
        {
            return None;
        }
        for object in [&mut old, &mut new] {
            set(object, &route!["apiVersion"], resource.api_version.into());
            set(object, &route!["kind"], resource.kind.into());
            set(
                object,
                &route!["metadata", "namespace"],
                Value::from(Some(request.namespace).filter(|name| !name.is_empty())),
            );
        }
        let redacted = match resource.kind {
            "Secret" if is_stored && view.snapshot().is_some() => &["data"],
            _ if !is_stored || self.cluster.snapshot().is_none() => &[][..],
            kind if WorkloadKind::named(kind).is_some() => REDACTED_FIELDS,
            "StorageClass" | "PersistentVolume" => &["parameters", "options", "volumeAttributes"],
            _ => &[],
        };
        Some(Update::of_manifest(view, old, &new, redacted))
    }

    /// A manifest that is not was never stored.
    fn is_valid(self) -> bool {
        let (ObjectRef { api_version, kind, origin, .. }, cluster) = (self.object, self.cluster);
        let view = View { cluster, source: Some(origin.source) };
        let flaws = cluster.originals.with_tree(origin, |object| {
            clearance_api::validate(view, Sent { api_version, kind, object, update: None })
        });
        flaws
            .flatten()
            .unwrap_or_default()
            .iter()
            .all(|flaw| !flaw.is_certain() || flaw.kind == clearance_api::FlawKind::Unserved)
    }
}
