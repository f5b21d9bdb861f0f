//! The objects under review as a live cluster sees them: the stored namesake of each, and its answer to a dry run.

use clearance_cluster::{Cluster, DryRunAnswer, ObjectRef};
use clearance_model::{
    api_resource::{group_of, static_kind},
    json::{items, text},
    json_edit::set,
    route,
    route::Origin,
};
use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt, stream};
use http::{Method, StatusCode};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    api::{Api, CONCURRENCY, Error, found},
    discovery::entry_for,
    refusal::refusal,
    resource::{Resource, root},
};

/// A manifest of a kind that the cluster serves.
struct Served<'c> {
    resource: Resource,
    object: ObjectRef<'c>,
}

/// What may not be read, and an aggregated API that is down, are as good as absent.
pub(crate) fn readable<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    let is_closed = |error: &Error| {
        [StatusCode::FORBIDDEN, StatusCode::METHOD_NOT_ALLOWED, StatusCode::SERVICE_UNAVAILABLE]
            .iter()
            .any(|code| error.is(*code))
    };
    match result {
        Err(error) if is_closed(&error) => Ok(None),
        result => found(result),
    }
}

async fn served<'c>(api: &Api, cluster: &'c Cluster) -> Result<Vec<Served<'c>>, Error> {
    let is_stored = |one: &ObjectRef<'_>| {
        cluster
            .workloads
            .get(one.position)
            .map_or_else(|| cluster.listed_at(one.origin).is_some_and(|own| own.is_stored), |own| own.is_stored())
    };
    // These go into a URL.
    let is_plain = |one: &ObjectRef<'_>| {
        one.api_version.split('/').all(|part| clearance_model::names::dns_subdomain(part).is_none())
            && one.api_version.matches('/').count() < 2
            && clearance_model::names::path_segment(one.name).is_none()
    };
    let objects = cluster
        .objects()
        .filter(|one| cluster.is_reported(one.origin) && !one.name.is_empty() && !is_stored(one) && is_plain(one))
        .collect_vec();
    let ask = async |version: &'c str| {
        Ok::<_, Error>((version, readable(api.get(&root(version)).await)?.unwrap_or_default()))
    };
    let versions = objects.iter().map(|one| one.api_version).unique().map(ask).collect_vec();
    let lists: HashMap<_, _> = stream::iter(versions).buffer_unordered(CONCURRENCY).try_collect().await?;
    let with_resource = |object: ObjectRef<'c>| {
        let entry = entry_for(&lists[object.api_version], object.kind)?;
        let (plural, namespaced) = (text(&entry["name"]).into(), entry["namespaced"] == true);
        let namespace = cluster.kind(group_of(object.api_version), object.kind)?.namespace(cluster, object.namespace);
        let resource =
            Resource { api_version: object.api_version.into(), kind: static_kind(object.kind), plural, namespaced };
        Some(Served { resource, object: ObjectRef { namespace: if namespaced { namespace } else { "" }, ..object } })
    };
    Ok(objects.into_iter().filter_map(with_resource).collect())
}

/// The stored objects that the manifests under review would replace. Of a Secret it has only the name and the type.
pub async fn namesakes(api: &Api, cluster: &Cluster) -> Result<Vec<Value>, Error> {
    let fetch = async |Served { resource, object }: Served<'_>| {
        let path = resource.path(object.namespace, object.name);
        if resource.kind != "Secret" {
            return readable(api.get(&path).await);
        }
        let row = readable(api.table(&path).await)?.and_then(|rows| rows.into_iter().next());
        let metadata = json!({"name": object.name, "namespace": object.namespace, "uid": "unread"});
        Ok(row.map(
            |cells| json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": items(&cells).get(1)}),
        ))
    };
    let all = served(api, cluster)
        .await?
        .into_iter()
        .unique_by(|one| (one.resource.kind, one.object.api_version, one.object.namespace, one.object.name));
    let stored: Vec<_> = stream::iter(all.map(fetch).collect_vec()).buffered(CONCURRENCY).try_collect().await?;
    Ok(stored.into_iter().flatten().collect())
}

/// Sends each wanted manifest as a dry run. A pod is asked about apart, and a Secret is never sent.
pub(crate) async fn dry_runs(
    api: &Api,
    cluster: &Cluster,
    is_wanted: impl Fn(Origin) -> bool,
) -> Result<HashMap<Origin, DryRunAnswer>, Error> {
    let send = async |Served { resource, object }: Served<'_>| {
        let Some(mut body) = cluster.original(object.origin).filter(|body| body["kind"] == object.kind) else {
            return Ok(None);
        };
        set(&mut body, &route!["metadata", "namespace"], Some(object.namespace).filter(|name| !name.is_empty()).into());
        let options = "dryRun=All&fieldValidation=Strict&fieldManager=clearance";
        // A creation of what exists is refused for its addresses and its quota before it is for its name.
        let path = resource.path(object.namespace, object.name);
        let answer = match readable(api.get(&path).await)? {
            Some(_) if cluster.install_of(object.origin).recreates => return Ok(None),
            Some(_) => api
                .exchange(Method::PATCH, &format!("{path}?{options}&force=true"), "application/apply-patch+yaml", &body)
                .await
                .map(drop),
            None => api
                .bytes(Method::POST, &format!("{}?{options}", resource.collection(object.namespace)), &body)
                .await
                .map(drop),
        };
        Ok::<_, Error>(Some((
            object.origin,
            answer.map_or_else(|error| refusal(error, false), |()| Ok(DryRunAnswer::Admitted(Value::Null)))?,
        )))
    };
    let wanted = served(api, cluster)
        .await?
        .into_iter()
        .filter(|one| is_wanted(one.object.origin) && !matches!(one.resource.kind, "Pod" | "Secret"));
    let answers: Vec<_> =
        stream::iter(wanted.map(send).collect_vec()).buffer_unordered(CONCURRENCY).try_collect().await?;
    Ok(answers.into_iter().flatten().collect())
}
