//! Every object of the input by kind and name, parsed when a policy first asks for it.

use std::{collections::BTreeMap, sync::OnceLock};

use clearance_engine::{
    Text,
    cluster::{Cluster, View},
    data::api_resources,
    model::api_resource::ApiResource,
    route::Origin,
};
use foldhash::HashMap;
use serde_json::Value;

use super::{concealment, sets::Sets};
use crate::{
    facts::{LookupKind, group_and_version, guessed_plural},
    inventory::Inventory,
    needs::synced,
};

/// The objects of one kind.
pub(super) struct Shelf {
    pub group: Text,
    pub kind: Text,
    pub plural: Text,
    pub is_namespaced: bool,
    /// By namespace and name, each with its definitions from the first to the last.
    objects: OnceLock<BTreeMap<(Text, Text), Vec<Definition>>>,
}

struct Definition {
    origin: Origin,
    api_version: Text,
    value: OnceLock<Value>,
}

#[derive(Default)]
pub(super) struct Catalogue {
    shelves: OnceLock<Vec<Shelf>>,
    inventory: OnceLock<Inventory>,
}

/// One object of the input, as it names itself.
struct Entry<'c> {
    api_version: &'c str,
    kind: &'c str,
    namespace: &'c str,
    name: &'c str,
    origin: Origin,
}

fn entries(cluster: &Cluster) -> impl Iterator<Item = Entry<'_>> {
    let workloads = cluster.workloads.iter().map(|one| Entry {
        api_version: one.shape.api_version,
        kind: one.kind,
        namespace: one.namespace(),
        name: one.name(),
        origin: one.origin,
    });
    let others = cluster.annex.catalogue.iter();
    workloads.chain(others.map(|one| Entry {
        api_version: &one.api_version,
        kind: &one.kind,
        namespace: &one.namespace,
        name: &one.name,
        origin: one.origin,
    }))
}

/// The resources that the cluster serves.
pub(super) fn resources(cluster: &Cluster) -> impl Iterator<Item = ApiResource<'_>> {
    api_resources::built_in(cluster.kube_version)
        .chain(cluster.facts.custom_resources.iter(None).map(|definition| definition.body.resource()))
}

impl Catalogue {
    fn shelves(cluster: &Cluster) -> &[Shelf] {
        cluster.derived::<Self>().shelves.get_or_init(|| {
            let mut names_namespace = HashMap::<_, bool>::default();
            for entry in entries(cluster) {
                *names_namespace.entry((group_and_version(entry.api_version).0, entry.kind)).or_default() |=
                    !entry.namespace.is_empty();
            }
            let served: HashMap<_, _> =
                resources(cluster).filter_map(|one| Some(((one.group, *one.aliases.last()?), one))).collect();
            // Without its definition, a custom kind has namespaces unless it is a policy or is called Cluster….
            let shelf = |((group, kind), is_named): ((&str, &str), bool)| {
                let (resource, is_wide) = (served.get(&(group, kind)), crate::kinds::is_cluster_wide(group, kind));
                Shelf {
                    group: group.into(),
                    kind: kind.into(),
                    plural: resource.map_or_else(|| guessed_plural(kind).into(), |resource| resource.plural.into()),
                    is_namespaced: resource
                        .map_or(!is_wide && (is_named || !kind.starts_with("Cluster")), |resource| resource.namespaced),
                    objects: OnceLock::new(),
                }
            };
            names_namespace.into_iter().map(shelf).collect()
        })
    }

    pub fn shelf<'c>(cluster: &'c Cluster, sort: LookupKind<'_>) -> Option<&'c Shelf> {
        Self::shelves(cluster).iter().find(|shelf| match sort {
            LookupKind::Kind { group, kind } => shelf.kind == kind && shelf.group == group,
            LookupKind::Resource { group, plural } => shelf.plural == plural && shelf.group == group,
        })
    }

    /// The kinds that Gatekeeper is told to sync, or all where the facts do not say. No policy is shown a Secret.
    pub fn inventory(cluster: &Cluster) -> &Inventory {
        cluster.derived::<Self>().inventory.get_or_init(|| {
            let synced: Vec<_> = Sets::of(cluster).documents.iter().flat_map(|one| synced(&one.value)).collect();
            let is_open = synced.is_empty() && cluster.snapshot().is_none();
            let shelves = Self::shelves(cluster).iter().filter(|shelf| {
                let sort = LookupKind::Kind { group: &shelf.group, kind: &shelf.kind };
                shelf.kind != "Secret" && (is_open || synced.contains(&sort))
            });
            Inventory::new(shelves.flat_map(|shelf| shelf.list(cluster.view(), "")))
        })
    }
}

impl Shelf {
    /// The namespace of an object that names `written`.
    pub fn namespace<'n>(&self, cluster: &'n Cluster, written: &'n str) -> &'n str {
        match written {
            _ if !self.is_namespaced => "",
            "" => cluster.settings.default_namespace(),
            named => named,
        }
    }

    fn objects(&self, cluster: &Cluster) -> &BTreeMap<(Text, Text), Vec<Definition>> {
        self.objects.get_or_init(|| {
            let mut objects = BTreeMap::<_, Vec<_>>::new();
            for entry in entries(cluster)
                .filter(|entry| entry.kind == self.kind && group_and_version(entry.api_version).0 == self.group)
            {
                let definition =
                    Definition { origin: entry.origin, api_version: entry.api_version.into(), value: OnceLock::new() };
                objects
                    .entry((self.namespace(cluster, entry.namespace).into(), entry.name.into()))
                    .or_default()
                    .push(definition);
            }
            objects
        })
    }

    /// The object at `origin` as a policy may see it, with its type and its namespace.
    pub fn load(&self, cluster: &Cluster, origin: Origin, api_version: &str, namespace: &str) -> Value {
        let Some(Value::Object(mut object)) =
            cluster.original(origin).map(clearance_engine::model::json::without_nulls)
        else {
            return Value::Null;
        };
        object.extend([("apiVersion".into(), api_version.into()), ("kind".into(), self.kind.as_str().into())]);
        if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
            metadata.shift_remove("namespace");
            metadata.extend((!namespace.is_empty()).then(|| ("namespace".into(), namespace.into())));
        }
        let mut object = Value::Object(object);
        concealment::of_fact(cluster, &mut object);
        object
    }

    /// The definition in the asker's own file wins, then the last that it can see.
    fn winner<'s>(&self, view: View<'_>, namespace: &str, definitions: &'s [Definition]) -> Option<&'s Value> {
        let last = || definitions.iter().rfind(|one| view.annex.scopes.shows(view.source, one.origin.source));
        let winner = definitions.iter().rfind(|one| Some(one.origin.source) == view.source).or_else(last)?;
        Some(winner.value.get_or_init(|| self.load(view.cluster, winner.origin, &winner.api_version, namespace)))
    }

    pub fn get(&self, view: View<'_>, namespace: &str, name: &str) -> Option<&Value> {
        let namespace = if self.is_namespaced { namespace } else { "" };
        self.winner(view, namespace, self.objects(view.cluster).get(&(namespace.into(), name.into()))?)
    }

    pub fn list(&self, view: View<'_>, namespace: &str) -> Vec<&Value> {
        let namespace = if self.is_namespaced { namespace } else { "" };
        let onwards = self.objects(view.cluster).range((Text::from(namespace), Text::default())..);
        let inside = onwards.take_while(|((own, _), _)| namespace.is_empty() || own == namespace);
        inside.filter_map(|((own, _), definitions)| self.winner(view, own, definitions)).collect()
    }
}
