//! Which kinds of policy a cluster serves, and the objects that its policies look up.

use std::collections::BTreeMap;

use clearance_model::json::items;
use clearance_policy::{Need, POLICY_GROUPS, is_policy};
use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use http::StatusCode;
use itertools::Itertools;
use serde_json::Value;

use crate::{
    api::{Api, CONCURRENCY, Error, encoded, found},
    discovery::all_served,
    resource::Resource,
};

/// The objects that answer one look-up.
pub(crate) struct LookedUp {
    pub resource: Resource,
    /// What was asked for: `Kind`, or `Kind/namespace/name` with either part empty.
    pub extent: String,
    pub objects: Vec<Value>,
}

/// `groups` is the answer to `/apis`.
pub(crate) async fn kinds(api: &Api, groups: &Value) -> Result<Vec<Resource>, Error> {
    let served = try_join_all(POLICY_GROUPS.map(|group| all_served(api, groups, group))).await?;
    Ok(served.into_iter().flatten().filter(|resource| is_policy(resource.group(), resource.kind)).collect())
}

/// Fetches what `policies` name, other than the kinds that are `listed`. What may not be read is left out, and a
/// policy that needs it then says so.
pub(crate) async fn look_up(
    api: &Api,
    groups: &Value,
    policies: &[Value],
    listed: &[&Resource],
) -> Result<Vec<LookedUp>, Error> {
    let (needs, mut served) = (clearance_policy::needs(policies), BTreeMap::new());
    for group in needs.iter().map(|need| need.group.as_str()).dedup() {
        served.insert(group, all_served(api, groups, group).await?);
    }
    let asked = needs.iter().filter_map(|need| {
        let resource = served[&*need.group].iter().find(|one| one.kind == need.called || one.plural == need.called)?;
        let is_listed = listed.iter().any(|one| one.kind == resource.kind && one.group() == need.group);
        (!is_listed).then(|| fetch(api, resource, need))
    });
    let answers: Vec<_> = stream::iter(asked.collect_vec()).buffered(CONCURRENCY).try_collect().await?;
    Ok(answers.into_iter().flatten().collect())
}

async fn fetch(api: &Api, resource: &Resource, need: &Need) -> Result<Option<LookedUp>, Error> {
    let (namespace, name) = (if resource.namespaced { &*need.namespace } else { "" }, &*need.name);
    let objects = if name.is_empty() {
        resource.list(api, namespace, "").await
    } else if resource.namespaced && namespace.is_empty() {
        let namesakes = format!("{}?fieldSelector=metadata.name%3D{}", resource.collection(""), encoded(name));
        api.get(&namesakes).await.map(|list| items(&list["items"]).to_vec())
    } else {
        found(api.get(&resource.path(namespace, name)).await).map(Vec::from_iter)
    };
    let extent = match (namespace, name) {
        ("", "") => resource.kind.to_owned(),
        _ => format!("{}/{namespace}/{name}", resource.kind),
    };
    match objects {
        Err(error) if error.is(StatusCode::FORBIDDEN) || error.is(StatusCode::METHOD_NOT_ALLOWED) => Ok(None),
        objects => Ok(Some(LookedUp { resource: resource.clone(), extent, objects: objects? })),
    }
}
