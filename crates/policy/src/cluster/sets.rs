//! The policies of a cluster, as each file sees them.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use clearance_cel::value::json;
use clearance_cluster::{Cluster, View};
use clearance_model::{
    api_resource::{group_and_version, group_of},
    route::{Origin, SourceId},
};
use itertools::Itertools;
use serde_json::Value;

use super::prepared;
use crate::{PolicySet, kinds::PolicyRole};

/// A policy, or an object that steers policies.
pub(super) struct Document {
    pub role: PolicyRole,
    pub origin: Origin,
    pub value: Value,
}

impl Document {
    fn identity(&self) -> (PolicyRole, [&str; 3]) {
        (
            self.role,
            [&["kind"][..], &["metadata", "namespace"], &["metadata", "name"]]
                .map(|keys| json::text(&self.value, keys)),
        )
    }
}

pub(super) struct Sets {
    /// In the order of the input.
    pub documents: Vec<Document>,
    pub(crate) reads_prepared: bool,
    /// Of the last definition of each.
    common: OnceLock<PolicySet>,
    /// For each file under review whose own definition of one is replaced by another file's, and for each overlay
    /// that does not see those of its alternatives.
    own: BTreeMap<SourceId, Arc<OnceLock<PolicySet>>>,
}

impl Sets {
    pub fn of(cluster: &Cluster) -> &Self {
        cluster.derived::<OnceLock<Self>>().get_or_init(|| {
            let documents = documents(cluster);
            let namesakes = documents.iter().into_group_map_by(|document| document.identity()).into_values();
            let replaced = namesakes.flat_map(|all| {
                all.iter()
                    .filter(|one| all.last().is_some_and(|last| last.value != one.value))
                    .map(|one| one.origin)
                    .collect_vec()
            });
            let mut own = sets_of_overlays(cluster, &documents);
            let replaced = replaced.filter(|origin| cluster.is_reported(*origin));
            own.extend(replaced.map(|origin| (origin.source, Arc::default())));
            let reads_prepared = documents.iter().any(|document| prepared::may_be_read_by(&document.value));
            Self { documents, reads_prepared, common: OnceLock::new(), own }
        })
    }

    pub(crate) fn seen_from(view: View<'_>) -> &PolicySet {
        let sets = Self::of(view.cluster);
        let own = view.source.and_then(|source| sets.own.get(&source));
        own.map_or(&sets.common, Arc::as_ref).get_or_init(|| {
            let by_rank = sets
                .documents
                .iter()
                .rev()
                .filter(|one| view.scopes.shows(view.source, one.origin.source))
                .sorted_by_key(|one| own.is_none() || Some(one.origin.source) != view.source);
            let winners = by_rank.unique_by(|one| one.identity());
            PolicySet::compile(winners.map(|one| (one.origin, &one.value)), view.kube_version)
        })
    }

    /// Every set there is.
    pub fn all(cluster: &Cluster) -> impl Iterator<Item = &PolicySet> {
        let sources = Self::of(cluster).own.keys().copied().map(Some);
        [None].into_iter().chain(sources).map(|source| Self::seen_from(View { cluster, source }))
    }
}

/// Overlays that see the same policies share a set.
fn sets_of_overlays(cluster: &Cluster, documents: &[Document]) -> BTreeMap<SourceId, Arc<OnceLock<PolicySet>>> {
    let (scopes, mut sets) = (&cluster.scopes, BTreeMap::<Vec<&SourceId>, Arc<OnceLock<PolicySet>>>::new());
    let holders = documents.iter().map(|one| one.origin.source).unique().collect_vec();
    let with_set = |asker| {
        let hidden = holders.iter().filter(|holder| !scopes.shows(Some(asker), **holder)).collect_vec();
        (!hidden.is_empty()).then(|| (asker, sets.entry(hidden).or_default().clone()))
    };
    scopes.alternatives().filter_map(with_set).collect()
}

fn documents(cluster: &Cluster) -> Vec<Document> {
    let role = |api_version: &str, kind: &str| PolicyRole::of(group_and_version(api_version).0, kind);
    let read = cluster.others.iter().filter_map(|listed| {
        let (role, mut value) = (role(&listed.api_version, &listed.kind)?, cluster.original(listed.origin)?);
        let namespace =
            cluster.kind(group_of(&listed.api_version), &listed.kind)?.namespace(cluster, &listed.namespace);
        value.get_mut("metadata")?.as_object_mut()?.insert("namespace".into(), namespace.into());
        // An item of a typed list does not say what it is.
        (value["apiVersion"], value["kind"]) = (listed.api_version.as_str().into(), listed.kind.as_str().into());
        Some(Document { role, origin: listed.origin, value })
    });
    read.collect()
}
