//! The objects of one kind, indexed by namespace and name.

use std::{
    hash::BuildHasher,
    ops::Range,
    sync::{Arc, OnceLock},
};

use clearance_model::{
    Object, Text, is_same,
    overlay_scope::OverlayScopes,
    route::{Origin, SourceId},
};
use foldhash::{HashMap, fast::RandomState};
use hashbrown::HashTable;
use rayon::prelude::*;

/// Every definition of every object of one kind. Several files may define the same object, so each lookup takes the
/// asker's `source`: its own definition wins, then the last that it can see.
#[derive(Debug)]
pub struct Table<T> {
    /// Sorted by namespace, name and origin.
    objects: Vec<Object<T>>,
    namespaces: HashMap<Text, Range<usize>>,
    /// The definitions of each object, indexed on first use.
    names: OnceLock<HashTable<Range<usize>>>,
    hasher: RandomState,
    /// `None` where everyone sees every definition.
    scopes: Option<Arc<OverlayScopes>>,
}

/// The positions of `keys` in sorted order. It is not generic, since there are many kinds of table.
fn sorted_positions(mut keys: Vec<(&str, &str, Origin, usize)>) -> Vec<usize> {
    keys.par_sort_unstable();
    keys.into_iter().map(|(.., position)| position).collect()
}

impl<T> Table<T> {
    pub(super) fn new(mut objects: Vec<Object<T>>, scopes: &Arc<OverlayScopes>) -> Self {
        let keys =
            objects.iter().enumerate().map(|(position, one)| (one.namespace(), one.name(), one.origin, position));
        let mut order = sorted_positions(keys.collect());
        // Each object moves once, along the cycles of that order.
        for first in 0..order.len() {
            let mut position = first;
            while order[position] != first {
                let next = std::mem::replace(&mut order[position], position);
                objects.swap(position, next);
                position = next;
            }
            order[position] = position;
        }
        let mut start = 0;
        let ranges = objects.chunk_by(|a, b| a.namespace() == b.namespace()).map(|run| {
            start += run.len();
            (run[0].meta.namespace.clone(), start - run.len()..start)
        });
        let scopes = objects.iter().any(|object| scopes.is_alternative(object.origin.source)).then(|| scopes.clone());
        Self { namespaces: ranges.collect(), objects, scopes, names: OnceLock::new(), hasher: RandomState::default() }
    }

    /// The object with this name. `namespace` is empty for a cluster-wide one.
    pub fn get(&self, source: Option<SourceId>, namespace: &str, name: &str) -> Option<&Object<T>> {
        self.winner(self.definitions_of(namespace, name), source)
    }

    /// The objects of one namespace, by name.
    pub fn in_namespace<'t>(
        &'t self,
        source: Option<SourceId>,
        namespace: &str,
    ) -> impl Iterator<Item = &'t Object<T>> + use<'t, T> {
        namesakes(self.namespace(namespace)).filter_map(move |run| self.winner(run, source))
    }

    /// All objects, by namespace and name.
    pub fn iter(&self, source: Option<SourceId>) -> impl Iterator<Item = &Object<T>> {
        namesakes(&self.objects).filter_map(move |run| self.winner(run, source))
    }

    /// Every definition, those that another replaces included. The order is stable, so positions can be indexed.
    pub fn definitions(&self) -> &[Object<T>] {
        &self.objects
    }

    /// Every definition of one object, from the first source to the last.
    pub fn definitions_of(&self, namespace: &str, name: &str) -> &[Object<T>] {
        let key = |range: &Range<usize>| (self.objects[range.start].namespace(), self.objects[range.start].name());
        let names = self.names.get_or_init(|| {
            let (mut names, mut start) = (HashTable::with_capacity(self.objects.len()), 0);
            let hash = |range: &Range<usize>| self.hasher.hash_one(key(range));
            for run in namesakes(&self.objects) {
                let range = start..start + run.len();
                start = range.end;
                names.insert_unique(hash(&range), range, hash);
            }
            names
        });
        let is_it = |(own_namespace, own_name)| own_name == name && is_same(own_namespace, namespace);
        let found = names.find(self.hasher.hash_one((namespace, name)), |range| is_it(key(range)));
        found.map_or(&[], |range| &self.objects[range.clone()])
    }

    /// Whether no object of this kind is known.
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    /// Whether some input does not see some definition.
    pub fn has_alternatives(&self) -> bool {
        self.scopes.is_some()
    }

    fn shows(&self, asker: Option<SourceId>, object: &Object<T>) -> bool {
        self.scopes.as_ref().is_none_or(|scopes| scopes.shows(asker, object.origin.source))
    }

    fn winner<'t>(&self, definitions: &'t [Object<T>], source: Option<SourceId>) -> Option<&'t Object<T>> {
        let own = source.and_then(|source| {
            let up_to_own = &definitions[..definitions.partition_point(|object| object.origin.source <= source)];
            up_to_own.last().filter(|object| object.origin.source == source)
        });
        own.or_else(|| definitions.iter().rfind(|object| self.shows(source, object)))
    }

    fn namespace(&self, namespace: &str) -> &[Object<T>] {
        self.namespaces.get(namespace).map_or(&[], |range| &self.objects[range.clone()])
    }
}

/// Two definitions of one object that disagree: the one that is replaced, then the last.
pub type Conflict = [Object<()>; 2];

impl<T: PartialEq> Table<T> {
    /// The sources whose own definition of some object says something else than the last one, or that do not
    /// see all.
    pub fn files_with_other_definitions(&self) -> impl Iterator<Item = SourceId> {
        let differing = self.replaced().filter(|[other, last]| {
            (&other.body, &other.meta.labels, &other.meta.uid) != (&last.body, &last.meta.labels, &last.meta.uid)
        });
        differing
            .map(|[other, _]| other.origin.source)
            .chain(self.scopes.iter().flat_map(|scopes| scopes.alternatives()))
    }

    pub(super) fn conflicts(&self) -> impl Iterator<Item = Conflict> {
        let differing = self.replaced().filter(|[other, last]| {
            // Of other kinds, labels and annotations seldom change a verdict.
            let meta_differs =
                (&other.meta.labels, &other.meta.annotations) != (&last.meta.labels, &last.meta.annotations);
            self.shows(Some(other.origin.source), last)
                && (other.body != last.body || (last.kind == "Namespace" && meta_differs))
        });
        differing.map(|pair| pair.map(|object| object.with(())))
    }

    /// Each definition that a later one replaces, with the last of that object.
    fn replaced(&self) -> impl Iterator<Item = [&Object<T>; 2]> {
        let runs = namesakes(&self.objects).filter_map(<[_]>::split_last);
        runs.flat_map(|(last, earlier)| earlier.iter().map(move |other| [other, last]))
    }
}

fn namesakes<T>(objects: &[Object<T>]) -> impl Iterator<Item = &[Object<T>]> {
    objects.chunk_by(|a, b| a.name() == b.name() && a.namespace() == b.namespace())
}
