//! The cluster's facts, kept up to date by watches.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use clearance_admission::Chain;
use clearance_cluster::{Cluster, Platform, RBAC_KINDS, Settings};
use clearance_manifest::{Objects, Tree};
use clearance_model::{
    Object,
    fact_kinds::FactKind,
    route::{Origin, SourceId},
};
use futures::StreamExt;
use kube::{api::DynamicObject, runtime::watcher::Event};
use serde_json::{Value, json};
use tokio::sync::{Notify, watch::Sender};

use crate::{
    api::Api,
    discovery::{Discovery, SCC},
    redact::redact,
    resource::Resource,
    watch::{RETRY, watch},
};

/// What every cluster's webhook watches.
const KINDS: [&str; 5] = ["Namespace", "PersistentVolumeClaim", "PersistentVolume", "StorageClass", "CSIDriver"];
/// The least time between two indexings.
const PAUSE: Duration = Duration::from_millis(50);

/// One state of the cluster.
pub(super) struct WatchedFacts {
    pub cluster: Cluster,
    pub chain: Chain,
    pub discovery: Arc<Discovery>,
}

/// By namespace and name, a set of one object each.
type Known = HashMap<(String, String), Objects>;

struct WatchStore {
    /// For each watched kind; `None` until it has been listed.
    kinds: Mutex<Vec<Option<Known>>>,
    changed: Notify,
}

/// Publishes the facts once every kind is listed, and again after each change.
pub(super) async fn maintain(api: Api, mut settings: Settings, published: Sender<Option<Arc<WatchedFacts>>>) {
    let discovery = Arc::new(discover(&api).await);
    let head = discovery.snapshot();
    settings.kube_version = Some(head.kube_version());
    settings.platform = head.openshift_version().map_or(Platform::Kubernetes, Platform::OpenShift);
    // What an SCC will add to a controller's pods takes the SCCs and their grants.
    let watched = discovery.resources.iter().filter(|resource| head.openshift || KINDS.contains(&resource.kind));
    let watched: Vec<_> = watched.cloned().collect();
    let store = Arc::new(WatchStore { kinds: Mutex::new(vec![None; watched.len()]), changed: Notify::new() });
    for (slot, resource) in watched.into_iter().enumerate() {
        tokio::spawn(follow(api.clone(), resource, slot, store.clone()));
    }
    loop {
        store.changed.notified().await;
        let started = Instant::now();
        let facts = tokio::task::block_in_place(|| {
            let mut objects = store.all()?;
            objects.snapshots.push(Object::built_in("Snapshot", "", "", head.clone()));
            let cluster = Cluster::new(settings.clone(), objects);
            Some(WatchedFacts { chain: clearance_policy::chain(&cluster), cluster, discovery: discovery.clone() })
        });
        if facts.is_some() && published.send_replace(facts.map(Arc::new)).is_none() {
            tracing::info!(release = head.release.as_str(), openshift = head.openshift, "the facts have synced");
        }
        // However busy the cluster, indexing takes at most a fifth of a core.
        tokio::time::sleep(PAUSE.max(started.elapsed() * 4)).await;
    }
}

async fn discover(api: &Api) -> Discovery {
    let is_wanted =
        |kind: &str| KINDS.contains(&kind) || RBAC_KINDS.contains(&kind) || [SCC, "ServiceAccount"].contains(&kind);
    loop {
        match Discovery::of(api, is_wanted).await {
            Ok(discovery) => return discovery,
            Err(error) => tracing::warn!(%error, "cannot ask what the cluster serves"),
        }
        tokio::time::sleep(RETRY).await;
    }
}

impl WatchStore {
    fn all(&self) -> Option<Objects> {
        let mut all = Objects::default();
        for known in self.kinds.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            known.as_ref()?.values().for_each(|one| all.append(one.clone()));
        }
        Some(all)
    }

    fn change(&self, slot: usize, change: impl FnOnce(&mut Option<Known>)) {
        change(&mut self.kinds.lock().unwrap_or_else(PoisonError::into_inner)[slot]);
        self.changed.notify_one();
    }
}

async fn follow(api: Api, resource: Resource, slot: usize, store: Arc<WatchStore>) {
    let key = |object: &DynamicObject| {
        (object.metadata.namespace.clone().unwrap_or_default(), object.metadata.name.clone().unwrap_or_default())
    };
    let entry = |object: DynamicObject| (key(&object), decode(&resource, json!(object)));
    let mut events = std::pin::pin!(watch(&api, &resource, ""));
    let mut listed = Known::new();
    while let Some(event) = events.next().await {
        match event {
            Event::Init => listed.clear(),
            Event::InitApply(object) => listed.extend([entry(object)]),
            Event::InitDone => store.change(slot, |known| *known = Some(std::mem::take(&mut listed))),
            Event::Apply(object) => store.change(slot, |known| known.get_or_insert_default().extend([entry(object)])),
            Event::Delete(object) => {
                store.change(slot, |known| drop(known.get_or_insert_default().remove(&key(&object))))
            }
        }
    }
}

/// A set that holds `object`. One that cannot be read is logged, and counts as missing.
pub(super) fn decode(resource: &Resource, mut object: Value) -> Objects {
    object.as_object_mut().into_iter().for_each(|fields| redact(resource.kind, fields));
    let (text, mut objects) = (object.to_string(), Objects::default());
    let read = Tree::parse(&text).map_err(|error| error.message).and_then(|tree| {
        let (kind, root) = FactKind::find(resource.group(), resource.kind).zip(tree.roots().next()).ok_or("no fact")?;
        let origin = Origin { source: SourceId(1), ..Origin::default() };
        let meta = clearance_manifest::meta_of(root);
        meta.and_then(|meta| objects.push_fact(kind, meta, origin, root)).map_err(|error| error.to_string())
    });
    if let Err(error) = read {
        tracing::warn!(
            kind = resource.kind,
            name = clearance_model::json::name(&object),
            error,
            "cannot read an object"
        );
    }
    objects
}
