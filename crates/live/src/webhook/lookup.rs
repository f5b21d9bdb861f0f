//! Asks the API server for objects that are too new for the watches to have brought.

use clearance_cluster::Cluster;
use clearance_manifest::Objects;
use clearance_model::{Object, workload::Workload};
use clearance_node::ownership::{MissingStorage, Reason};
use clearance_rules::survey::Judged;
use futures::{StreamExt, TryStreamExt, stream};
use itertools::Itertools;

use super::facts::{WatchedFacts, decode};
use crate::api::{Api, Error, found};

/// How many objects one review asks for at once.
const CONCURRENCY: usize = 8;

/// Whether a verdict lacks an object that may exist all the same.
pub(super) fn is_worthwhile(judged: &Judged<'_>) -> bool {
    let lacks_storage = judged.volumes.iter().any(|volume| {
        let missing = volume.binding.as_ref().and_then(|binding| binding.missing);
        missing.is_some() || matches!(volume.reason, Reason::Missing(MissingStorage::Driver(_)))
    });
    // OpenShift gives a namespace its IDs a moment after it is created.
    let lacks_ids = judged.trace.scc.as_ref().is_some_and(|verdict| verdict.submitted.allocation.ids_assumed);
    lacks_storage || lacks_ids || judged.pod_security.policy.namespace.is_none()
}

/// The names of the claims that a workload uses.
pub(super) fn claims(judged: &Judged<'_>) -> Vec<String> {
    let bindings = judged.volumes.iter().filter_map(|volume| volume.binding.as_deref());
    bindings.filter_map(|one| one.claim_name.or(one.claim.map(Object::name))).unique().map(String::from).collect()
}

/// A small cluster that holds a workload's namespace, its `claims` and what is behind them, as they are now.
pub(super) async fn fresh(
    api: &Api,
    facts: &WatchedFacts,
    workload: &Object<Workload>,
    claims: Vec<String>,
) -> Result<Cluster, Error> {
    let asker = Asker { api, facts };
    let (mut objects, namespace, classes, drivers) = futures::try_join!(
        asker.named("PersistentVolumeClaim", workload.namespace(), claims),
        asker.named("Namespace", "", vec![workload.namespace().into()]),
        asker.all("StorageClass"),
        asker.all("CSIDriver"),
    )?;
    let bound = objects.claims.iter().map(|claim| claim.spec.volume_name.to_string()).filter(|name| !name.is_empty());
    let bound: Vec<_> = bound.collect();
    let has_unbound = bound.len() < objects.claims.len() || !workload.claim_templates.is_empty();
    let mut volumes = asker.named("PersistentVolume", "", bound.clone()).await?;
    let known = facts.cluster.facts.persistent_volumes.definitions().iter().take_while(|_| has_unbound);
    let open = known.filter(|volume| {
        volume.spec.claim_ref.as_ref().is_none_or(|claim| claim.namespace == workload.namespace())
            && !bound.iter().any(|name| name == volume.name())
    });
    volumes.persistent_volumes.extend(open.cloned());
    [namespace, classes, drivers, volumes].into_iter().for_each(|part| objects.append(part));
    Ok(Cluster::new(facts.cluster.settings.clone(), objects))
}

#[derive(Clone, Copy)]
struct Asker<'a> {
    api: &'a Api,
    facts: &'a WatchedFacts,
}

impl Asker<'_> {
    async fn named(self, kind: &str, namespace: &str, names: Vec<String>) -> Result<Objects, Error> {
        let mut objects = Objects::default();
        let Some(resource) = self.facts.discovery.resource(kind) else { return Ok(objects) };
        let get = |name: String| async move { found(self.api.get(&resource.path(namespace, &name)).await) };
        let answers: Vec<_> = stream::iter(names).map(get).buffer_unordered(CONCURRENCY).try_collect().await?;
        answers.into_iter().flatten().for_each(|object| objects.append(decode(resource, object)));
        Ok(objects)
    }

    async fn all(self, kind: &str) -> Result<Objects, Error> {
        let mut objects = Objects::default();
        let Some(resource) = self.facts.discovery.resource(kind) else { return Ok(objects) };
        resource.list(self.api, "", "").await?.into_iter().for_each(|object| objects.append(decode(resource, object)));
        Ok(objects)
    }
}
