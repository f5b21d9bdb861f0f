//! A cluster's objects, in the form that the manifest reader takes.

use std::{
    io::{self, Write},
    sync::atomic::{AtomicUsize, Ordering},
};

use clearance_cluster::{API_VERSIONS_ANNOTATION, LISTED_ANNOTATION, LISTED_POLICIES};
use clearance_manifest::Input;
use clearance_model::{
    json::{items, name, namespace, text},
    snapshot,
    snapshot::Forbidden,
    workload::WorkloadKind,
};
use clearance_policy::is_policy;
use futures::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use itertools::Itertools;
use serde_json::{Map, Value, json, value::RawValue};

use crate::{
    api::{Api, CONCURRENCY, Error, found},
    credentials,
    discovery::Discovery,
    policies,
    policies::LookedUp,
    redact::{redact, redact_metadata},
    resource::Resource,
};

/// All that the engine reads of a cluster, without anything that may hold a credential.
pub struct ClusterListing {
    head: snapshot::Snapshot,
    api_versions: Vec<String>,
    listings: Vec<Listing>,
    /// The objects that policies look up, as indented JSON, and how far each look-up went.
    looked_up: Vec<String>,
    extents: Vec<String>,
}

/// The objects of one kind, each as indented JSON.
struct Listing {
    resource: Resource,
    /// With the namespace that each is in, or that it is.
    objects: Vec<(String, String)>,
    forbidden: Option<Forbidden>,
}

impl ClusterListing {
    /// Lists every kind, and counts the objects in `progress`. A kind that may not be listed across the cluster is
    /// listed in `home`.
    /// The objects that `more_policies` look up are fetched too, though the cluster need not have those policies.
    pub async fn take(api: &Api, home: &str, more_policies: &[Value], progress: &AtomicUsize) -> Result<Self, Error> {
        // A cluster has the roles that OLM made for an operator's namespaces, so its groups add nothing.
        let discovery = Discovery::of(api, |kind| kind != "OperatorGroup").await?;
        let mut head = discovery.snapshot();
        let api_versions = discovery.api_versions();
        let resources = discovery.resources.into_iter().chain(policies::kinds(api, &discovery.groups).await?);
        let listings = resources.map(|resource| Listing::take(api, resource, home, progress));
        let mut listings: Vec<_> = stream::iter(listings).buffer_unordered(CONCURRENCY).try_collect().await?;
        listings.sort_by_key(|listing| (listing.resource.kind, listing.resource.api_version.clone()));
        head.forbidden = listings.iter().filter_map(|listing| listing.forbidden.clone()).collect();

        let of_policies = listings.iter().filter(|one| is_policy(one.resource.group(), one.resource.kind));
        let stored = of_policies.flat_map(|one| &one.objects).filter_map(|(_, json)| serde_json::from_str(json).ok());
        let all = stored.chain(more_policies.iter().cloned()).collect_vec();
        let listed = listings.iter().map(|listing| &listing.resource).collect_vec();
        let answers = policies::look_up(api, &discovery.groups, &all, &listed).await?;
        let extents = answers.iter().map(|answer| answer.extent.clone()).unique().collect();
        Ok(Self {
            head,
            api_versions,
            listings,
            looked_up: answers.into_iter().flat_map(texts).unique().collect(),
            extents,
        })
    }

    /// The release, and what could not be listed.
    pub fn head(&self) -> &snapshot::Snapshot {
        &self.head
    }

    /// Writes one `List`.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let objects = self.listings.iter().flat_map(|listing| &listing.objects).map(|(_, json)| json.as_str());
        write_list(
            [self.head_object().as_str()].into_iter().chain(objects).chain(self.looked_up.iter().map(String::as_str)),
            out,
        )
    }

    /// The inputs that are only facts, and those whose namespace `is_reviewed`. That is empty for a cluster-wide
    /// object other than a Namespace.
    pub fn into_inputs(self, is_reviewed: impl Fn(&str) -> bool) -> (Vec<Input>, Vec<Input>) {
        let mut facts = vec![Input::Bytes { name: "cluster".into(), bytes: self.head_object().into() }];
        let (mut subjects, mut bytes) = (Vec::new(), Vec::new());
        if !self.looked_up.is_empty() && write_list(self.looked_up.iter().map(String::as_str), &mut bytes).is_ok() {
            facts.push(Input::Bytes { name: "cluster/looked-up".into(), bytes });
        }
        for Listing { resource, objects, .. } in self.listings {
            let (reviewed, others): (Vec<_>, Vec<_>) = objects.into_iter().partition(|(scope, _)| is_reviewed(scope));
            for (inputs, objects) in [(&mut facts, others), (&mut subjects, reviewed)] {
                let mut bytes = Vec::new();
                if !objects.is_empty() && write_list(objects.iter().map(|(_, json)| json.as_str()), &mut bytes).is_ok()
                {
                    inputs.push(Input::Bytes { name: format!("cluster/{}", resource.plural), bytes });
                }
            }
        }
        (facts, subjects)
    }

    fn head_object(&self) -> String {
        let mut object = typed("clearance.dev/v1alpha1", "Snapshot");
        let kinds = self.listings.iter().map(|listing| listing.resource.kind);
        let listed = kinds.chain([LISTED_POLICIES]).chain(self.extents.iter().map(String::as_str)).join(",");
        object.insert(
            "metadata".into(),
            json!({"annotations": {LISTED_ANNOTATION: listed, API_VERSIONS_ANNOTATION: self.api_versions.join(",")}}),
        );
        object.extend(json!(self.head).as_object().cloned().unwrap_or_default());
        format!("{:#}", Value::Object(object))
    }
}

fn write_list<'o>(objects: impl Iterator<Item = &'o str>, mut out: impl Write) -> io::Result<()> {
    out.write_all(br#"{"apiVersion": "v1", "kind": "List", "items": ["#)?;
    for (position, object) in objects.enumerate() {
        write!(out, "{}\n{object}", if position == 0 { "" } else { "," })?;
    }
    out.write_all(b"\n]}\n")
}

fn typed(api_version: &str, kind: &str) -> Map<String, Value> {
    Map::from_iter([("apiVersion".into(), api_version.into()), ("kind".into(), kind.into())])
}

fn texts(LookedUp { resource, objects, .. }: LookedUp) -> impl Iterator<Item = String> {
    objects.into_iter().filter_map(move |item| {
        let Value::Object(fields) = item else { return None };
        let mut object = typed(&resource.api_version, resource.kind);
        object.extend(fields);
        redact_metadata(&mut object);
        credentials::hide(&mut object);
        serde_json::to_string_pretty(&object).ok()
    })
}

impl Listing {
    async fn take(api: &Api, resource: Resource, home: &str, progress: &AtomicUsize) -> Result<Self, Error> {
        let permitted = |result: Result<Vec<_>, Error>| match result {
            Err(error) if error.is(StatusCode::FORBIDDEN) => Ok(None),
            result => result.map(Some),
        };
        if let Some(objects) = permitted(list(api, &resource, "", progress).await)? {
            return Ok(Self { resource, objects, forbidden: None });
        }
        let at_home = if resource.namespaced {
            permitted(list(api, &resource, home, progress).await)?
        } else if resource.kind == "Namespace" {
            let own = found(api.get(&resource.path("", home)).await);
            permitted(own.map(|own| own.and_then(|own| prepare(&resource, own)).into_iter().collect()))?
        } else {
            None
        };
        let except = at_home.is_some().then(|| home.into());
        let forbidden = Forbidden { kind: resource.kind.into(), resource: resource.full_name().into(), except };
        Ok(Self { resource, objects: at_home.unwrap_or_default(), forbidden: Some(forbidden) })
    }
}

async fn list(
    api: &Api,
    resource: &Resource,
    scope: &str,
    progress: &AtomicUsize,
) -> Result<Vec<(String, String)>, Error> {
    // Each page is reduced while the next is on its way.
    let mut pages = Vec::new();
    let take = |page: Vec<Box<RawValue>>| {
        progress.fetch_add(page.len(), Ordering::Relaxed);
        let resource = resource.clone();
        pages.push(tokio::task::spawn_blocking(move || {
            let objects = page.iter().map(|item| serde_json::from_str(item.get()).map(|item| prepare(&resource, item)));
            objects.filter_map(Result::transpose).collect::<Result<Vec<_>, _>>()
        }));
    };
    resource.pages(api, scope, "", take).await?;
    let mut objects = Vec::new();
    for page in pages {
        let page = page.await.map_err(|error| Error::failed(resource.full_name(), &error))?;
        objects.extend(page.map_err(|error| Error::failed(resource.full_name(), &error))?);
    }
    Ok(objects)
}

/// An object's namespace and its text. `None` for a controller that another one made, such as a Deployment's
/// ReplicaSet: it repeats a template that is judged in its owner, or in its pods.
fn prepare(resource: &Resource, item: Value) -> Option<(String, String)> {
    let is_workload = |kind: &str| kind != "Pod" && WorkloadKind::named(kind).is_some();
    let made_it = |owner: &Value| owner["controller"] == true && is_workload(text(&owner["kind"]));
    if is_workload(resource.kind) && items(&item["metadata"]["ownerReferences"]).iter().any(made_it) {
        return None;
    }
    let scope = if resource.kind == "Namespace" { name(&item) } else { namespace(&item) }.to_owned();
    let Value::Object(fields) = item else { return None };
    let mut object = typed(&resource.api_version, resource.kind);
    object.extend(fields);
    if is_policy(resource.group(), resource.kind) {
        object.shift_remove("status");
        redact_metadata(&mut object);
    } else {
        redact(resource.kind, &mut object);
    }
    Some((scope, serde_json::to_string_pretty(&object).ok()?))
}
