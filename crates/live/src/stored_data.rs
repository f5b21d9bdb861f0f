//! The ConfigMaps and Secrets that pods under review name. Of a Secret only the name is asked for.

use clearance_cluster::{Cluster, StoredData};
use clearance_model::{
    Text,
    json::text,
    names,
    references::{self, CLAIM},
};
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;
use serde_json::Value;

use crate::{
    api::{Api, CONCURRENCY, Error},
    manifests::readable,
    resource::Resource,
};

fn resource(kind: &'static str) -> Resource {
    Resource::fixed("v1", kind, if kind == "Secret" { "secrets" } else { "configmaps" })
}

/// What may not be listed is left out, and then counts as an assumption.
pub async fn stored_data(api: &Api, cluster: &Cluster) -> Result<StoredData, Error> {
    let (mut lists, mut with_keys) = (Vec::new(), Vec::new());
    let workloads = cluster.workloads.iter().filter(|workload| cluster.is_reported(workload.origin));
    for workload in workloads.filter(|workload| names::dns_label(workload.namespace()).is_none()) {
        for reference in references::required(&workload.pod).into_iter().filter(|one| one.kind != CLAIM) {
            lists.push((reference.kind, workload.namespace()));
            let is_new = !workload.is_stored() && names::dns_subdomain(reference.name).is_none();
            if is_new && reference.kind == "ConfigMap" && reference.keys().next().is_some() {
                with_keys.push((workload.namespace(), reference.name));
            }
        }
    }
    // A table has no object in it, where even a Secret's metadata may hold a copy of its data.
    let list = async |(kind, namespace): (&'static str, &str)| {
        let rows = readable(api.table(&resource(kind).collection(namespace)).await)?;
        let names = rows.map(|rows| rows.iter().map(|cells| Text::from(text(&cells[0]))).sorted().collect());
        Ok::<_, Error>(names.map(|names| ((kind, Text::from(namespace)), names)))
    };
    let read = async |(namespace, name): (&str, &str)| {
        let map = readable(api.get(&resource("ConfigMap").path(namespace, name)).await)?;
        let keys = |data: &Value| data.as_object().into_iter().flatten().map(|(key, _)| Text::from(key)).collect();
        Ok::<_, Error>(map.map(|map| ((namespace.into(), name.into()), [keys(&map["data"]), keys(&map["binaryData"])])))
    };
    let (lists, reads) = (lists.into_iter().unique().map(list), with_keys.into_iter().unique().map(read));
    let names: Vec<_> = stream::iter(lists.collect_vec()).buffered(CONCURRENCY).try_collect().await?;
    let keys: Vec<_> = stream::iter(reads.collect_vec()).buffered(CONCURRENCY).try_collect().await?;
    Ok(StoredData { names: names.into_iter().flatten().collect(), keys: keys.into_iter().flatten().collect() })
}
