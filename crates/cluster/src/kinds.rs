//! Every object by its kind, namespace and name, whatever its kind.

use std::{collections::BTreeMap, sync::OnceLock};

use clearance_manifest::Listed;
use clearance_model::{
    Meta, Object, Text,
    api_resource::{ApiResource, group_of, static_kind, usual_plural},
    data::{api_resources, kinds::BuiltInKind, policy_kinds},
    route::Origin,
};
use foldhash::HashMap;

use crate::{Cluster, View};

/// An object, as it names itself.
#[derive(Clone, Copy, Debug)]
pub struct ObjectRef<'c> {
    pub api_version: &'c str,
    pub kind: &'c str,
    /// Empty where the manifest names none.
    pub namespace: &'c str,
    pub name: &'c str,
    pub origin: Origin,
    /// Among [`Cluster::objects`].
    pub position: usize,
}

/// A kind of which the input holds some object.
#[derive(Debug)]
pub struct StoredKind {
    pub group: Text,
    pub name: Text,
    pub plural: Text,
    pub is_namespaced: bool,
    /// Positions for [`Cluster::object`], in the order of the input.
    positions: Vec<usize>,
    /// By namespace and name.
    index: OnceLock<BTreeMap<(Text, Text), Vec<usize>>>,
}

/// By the name of the kind, which few groups share.
#[derive(Debug, Default)]
struct Kinds(HashMap<Text, Vec<StoredKind>>);

impl Cluster {
    /// Every object: the workloads, and then the others. What an operator would build is no object yet.
    pub fn objects(&self) -> impl Iterator<Item = ObjectRef<'_>> {
        let exists = |position: &usize| self.workloads.get(*position).is_none_or(|one| one.built().is_none());
        (0..self.workloads.len() + self.others.len()).filter(exists).map(|position| self.object(position))
    }

    fn object(&self, position: usize) -> ObjectRef<'_> {
        match self.workloads.get(position) {
            Some(one) => ObjectRef {
                api_version: one.shape.api_version,
                kind: one.kind,
                namespace: one.namespace(),
                name: one.name(),
                origin: one.origin,
                position,
            },
            None => {
                let one = &self.others[position - self.workloads.len()];
                let (api_version, kind, namespace, name) = (&one.api_version, &one.kind, &one.namespace, &one.name);
                ObjectRef { api_version, kind, namespace, name, origin: one.origin, position }
            }
        }
    }

    /// The name of `listed` around `body`, with the annotations that may waive a finding.
    pub fn named<T>(&self, listed: &Listed, body: T) -> Object<T> {
        let written = self.originals.with_tree(listed.origin, |object| clearance_manifest::meta_of(object).ok());
        let kind = self.kind(group_of(&listed.api_version), &listed.kind);
        let namespace = kind.map_or("", |kind| kind.namespace(self, &listed.namespace)).into();
        let meta = Meta { name: listed.name.clone(), namespace, ..written.flatten().unwrap_or_default() };
        Object { kind: static_kind(&listed.kind), meta, origin: listed.origin, body }
    }

    /// The object at `origin`, unless it is a workload.
    pub fn listed_at(&self, origin: Origin) -> Option<&Listed> {
        self.others.binary_search_by_key(&origin, |listed| listed.origin).ok().map(|position| &self.others[position])
    }

    /// The built-in resources, and those of the CustomResourceDefinitions among the facts.
    pub fn resources(&self) -> impl Iterator<Item = ApiResource<'_>> {
        let custom = self.facts.custom_resources.iter(None).map(|definition| definition.body.resource());
        api_resources::built_in(self.kube_version).chain(custom)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &StoredKind> {
        self.kinds_by_name().values().flatten()
    }

    pub fn kind(&self, group: &str, name: &str) -> Option<&StoredKind> {
        self.kinds_by_name().get(name)?.iter().find(|kind| kind.group == group)
    }

    fn kinds_by_name(&self) -> &HashMap<Text, Vec<StoredKind>> {
        &self.derived::<OnceLock<Kinds>>().get_or_init(|| Kinds::of(self)).0
    }
}

impl Kinds {
    fn of(cluster: &Cluster) -> Self {
        let mut found = HashMap::<_, (bool, Vec<_>)>::default();
        for object in cluster.objects() {
            let (names_namespace, positions) = found.entry((group_of(object.api_version), object.kind)).or_default();
            *names_namespace |= !object.namespace.is_empty();
            positions.push(object.position);
        }
        let served: HashMap<_, _> = cluster.resources().map(|one| ((one.group, one.kind()), one)).collect();
        let mut kinds = Self::default();
        for ((group, name), (names_namespace, positions)) in found {
            let resource = served.get(&(group, name));
            // Without its definition, a custom kind has namespaces unless it is a policy or is called Cluster….
            let guess = || match BuiltInKind::named(name).find(|kind| kind.group() == group) {
                Some(built_in) => built_in.is_namespaced,
                None => {
                    !policy_kinds::is_cluster_wide(group, name) && (names_namespace || !name.starts_with("Cluster"))
                }
            };
            kinds.0.entry(name.into()).or_default().push(StoredKind {
                group: group.into(),
                name: name.into(),
                plural: resource.map_or_else(|| usual_plural(name), |resource| resource.plural.into()),
                is_namespaced: resource.map_or_else(guess, |resource| resource.namespaced),
                positions,
                index: OnceLock::new(),
            });
        }
        kinds
    }
}

impl StoredKind {
    /// The namespace of an object whose manifest names `written`.
    pub fn namespace<'n>(&self, cluster: &'n Cluster, written: &'n str) -> &'n str {
        match written {
            _ if !self.is_namespaced => "",
            "" => cluster.settings.default_namespace(),
            named => named,
        }
    }

    fn index(&self, cluster: &Cluster) -> &BTreeMap<(Text, Text), Vec<usize>> {
        self.index.get_or_init(|| {
            let mut index = BTreeMap::<_, Vec<_>>::new();
            for &position in &self.positions {
                let object = self.placed(cluster, position);
                index.entry((object.namespace.into(), object.name.into())).or_default().push(position);
            }
            index
        })
    }

    fn placed<'c>(&self, cluster: &'c Cluster, position: usize) -> ObjectRef<'c> {
        let object = cluster.object(position);
        ObjectRef { namespace: self.namespace(cluster, object.namespace), ..object }
    }

    /// Every definition of every object, in the order of the input.
    pub fn all<'c>(&'c self, cluster: &'c Cluster) -> impl Iterator<Item = ObjectRef<'c>> {
        self.positions.iter().map(|position| self.placed(cluster, *position))
    }

    /// Every definition of one object, from the first source to the last.
    pub fn definitions<'c>(
        &'c self,
        cluster: &'c Cluster,
        namespace: &str,
        name: &str,
    ) -> impl DoubleEndedIterator<Item = ObjectRef<'c>> + Clone + use<'c> {
        let namespace = if self.is_namespaced { namespace } else { "" };
        let positions = self.index(cluster).get(&(namespace.into(), name.into())).map_or(&[][..], Vec::as_slice);
        positions.iter().map(move |position| self.placed(cluster, *position))
    }

    /// The definition in the asker's own file, or else the last that it can see.
    pub fn get<'c>(&'c self, view: View<'c>, namespace: &str, name: &str) -> Option<ObjectRef<'c>> {
        winner(view, self.definitions(view.cluster, namespace, name))
    }

    /// The objects in `namespace`, or in all if it is empty.
    pub fn list<'c>(&'c self, view: View<'c>, namespace: &str) -> Vec<ObjectRef<'c>> {
        let namespace = if self.is_namespaced { namespace } else { "" };
        let onwards = self.index(view.cluster).range((Text::from(namespace), Text::default())..);
        let inside = onwards.take_while(|((own, _), _)| namespace.is_empty() || own == namespace);
        let placed = |position: &usize| self.placed(view.cluster, *position);
        inside.filter_map(|(_, positions)| winner(view, positions.iter().map(placed))).collect()
    }
}

fn winner<'c>(
    view: View<'_>,
    mut all: impl DoubleEndedIterator<Item = ObjectRef<'c>> + Clone,
) -> Option<ObjectRef<'c>> {
    let own = all.clone().rfind(|one| Some(one.origin.source) == view.source);
    own.or_else(|| all.rfind(|one| view.scopes.shows(view.source, one.origin.source)))
}
