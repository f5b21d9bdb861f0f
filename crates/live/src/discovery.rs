//! Which release a cluster runs, and which of the kinds that the engine reads it serves.

use clearance_model::{
    Text,
    api_resource::{group_of, static_kind},
    fact_kinds::FACT_KINDS,
    json::{items, text},
    snapshot::{Snapshot, SnapshotVersion},
    workload::WORKLOAD_KINDS,
};
use futures::future::try_join_all;
use http::StatusCode;
use itertools::Itertools;
use serde_json::Value;

use crate::{
    api::{Api, Error, found},
    resource::{Resource, root},
};

/// The kind whose presence means OpenShift.
pub(crate) const SCC: &str = "SecurityContextConstraints";

/// What a cluster says about itself.
pub(crate) struct Discovery {
    release: Text,
    /// The answer to `/apis`.
    pub groups: Value,
    pub resources: Vec<Resource>,
}

impl Discovery {
    /// Asks about the kinds whose names `is_wanted`.
    pub async fn of(api: &Api, is_wanted: impl Fn(&str) -> bool) -> Result<Self, Error> {
        let (version, groups) = futures::try_join!(api.get("/version"), api.get("/apis"))?;
        let facts = FACT_KINDS.iter().map(|kind| (kind.group, kind.name));
        let workloads = WORKLOAD_KINDS.iter().map(|kind| (group_of(kind.api_version), kind.name));
        let wanted = facts.chain(workloads).filter(|(_, kind)| is_wanted(kind)).into_group_map();
        let asked = wanted.into_iter().sorted().map(|(group, kinds)| served(api, versions(&groups, group), kinds));
        let resources = try_join_all(asked).await?.concat();
        Ok(Self { release: text(&version["gitVersion"]).into(), groups, resources })
    }

    /// Each that is served, as `GROUP/VERSION`.
    pub fn api_versions(&self) -> Vec<String> {
        let served = items(&self.groups["groups"]).iter().flat_map(|group| items(&group["versions"]));
        served.map(|one| text(&one["groupVersion"]).into()).collect()
    }

    pub fn resource(&self, kind: &str) -> Option<&Resource> {
        self.resources.iter().find(|resource| resource.kind == kind)
    }

    /// The head of a snapshot that lacks nothing.
    pub fn snapshot(&self) -> Snapshot {
        let (release, openshift) = (self.release.clone(), self.resource(SCC).is_some());
        Snapshot { version: SnapshotVersion::One, release, openshift, forbidden: Vec::new() }
    }
}

/// A group's versions, which the server lists from the most preferred.
fn versions<'g>(groups: &'g Value, group: &str) -> Vec<&'g str> {
    let entry = items(&groups["groups"]).iter().find(|entry| entry["name"] == group);
    let listed = entry.into_iter().flat_map(|entry| items(&entry["versions"])).map(|one| text(&one["groupVersion"]));
    listed.chain(group.is_empty().then_some("v1")).collect()
}

/// The entry of an `APIResourceList` that serves `kind` itself, and no subresource.
pub(crate) fn entry_for<'l>(list: &'l Value, kind: &str) -> Option<&'l Value> {
    items(&list["resources"]).iter().find(|entry| entry["kind"] == kind && !text(&entry["name"]).contains('/'))
}

/// Every kind of `group`, each in its most preferred version.
pub(crate) async fn all_served(api: &Api, groups: &Value, group: &str) -> Result<Vec<Resource>, Error> {
    let mut resources = Vec::<Resource>::new();
    for version in versions(groups, group) {
        let list = match api.get(&root(version)).await {
            // An aggregated API that is down serves nothing.
            Err(error) if error.is(StatusCode::SERVICE_UNAVAILABLE) => continue,
            list => found(list)?.unwrap_or_default(),
        };
        for entry in items(&list["resources"]) {
            let (kind, plural, namespaced) = (text(&entry["kind"]), text(&entry["name"]), entry["namespaced"] == true);
            if !plural.contains('/') && !resources.iter().any(|known| known.kind == kind) {
                let kind = static_kind(kind);
                resources.push(Resource { api_version: version.into(), kind, plural: plural.into(), namespaced });
            }
        }
    }
    Ok(resources)
}

async fn served(api: &Api, versions: Vec<&str>, mut kinds: Vec<&'static str>) -> Result<Vec<Resource>, Error> {
    let mut resources = Vec::new();
    for version in versions {
        if kinds.is_empty() {
            break;
        }
        let list = found(api.get(&root(version)).await)?.unwrap_or_default();
        kinds.retain(|&kind| {
            let Some(entry) = entry_for(&list, kind) else { return true };
            let (plural, namespaced) = (text(&entry["name"]).into(), entry["namespaced"] == true);
            resources.push(Resource { api_version: version.into(), kind, plural, namespaced });
            false
        });
    }
    Ok(resources)
}
