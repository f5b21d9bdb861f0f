//! The objects of one kind, indexed by namespace and name.

use std::ops::Range;

use foldhash::HashMap;
use rayon::prelude::*;

use crate::{Text, model::Object, route::SourceId};

/// Every definition of every object of one kind. Several files may define the same object, so each lookup takes the
/// asker's `source`: its own definition wins, then the last.
#[derive(Debug)]
pub struct Table<T> {
    /// Sorted by namespace, name and origin.
    objects: Vec<Object<T>>,
    namespaces: HashMap<Text, Range<usize>>,
}

impl<T: Send> Table<T> {
    pub(super) fn new(mut objects: Vec<Object<T>>) -> Self {
        objects
            .par_sort_unstable_by(|a, b| (a.namespace(), a.name(), a.origin).cmp(&(b.namespace(), b.name(), b.origin)));
        let mut start = 0;
        let ranges = objects.chunk_by(|a, b| a.namespace() == b.namespace()).map(|run| {
            start += run.len();
            (run[0].meta.namespace.clone(), start - run.len()..start)
        });
        Self { namespaces: ranges.collect(), objects }
    }
}

impl<T> Table<T> {
    /// The object with this name. `namespace` is empty for a cluster-wide one.
    pub fn get(&self, source: Option<SourceId>, namespace: &str, name: &str) -> Option<&Object<T>> {
        winner(self.definitions_of(namespace, name), source)
    }

    /// The objects of one namespace, by name.
    pub fn in_namespace<'t>(
        &'t self,
        source: Option<SourceId>,
        namespace: &str,
    ) -> impl Iterator<Item = &'t Object<T>> + use<'t, T> {
        namesakes(self.namespace(namespace)).filter_map(move |run| winner(run, source))
    }

    /// All objects, by namespace and name.
    pub fn iter(&self, source: Option<SourceId>) -> impl Iterator<Item = &Object<T>> {
        namesakes(&self.objects).filter_map(move |run| winner(run, source))
    }

    /// Every definition, those that another replaces included. The order is stable, so positions can be indexed.
    pub fn definitions(&self) -> &[Object<T>] {
        &self.objects
    }

    /// Every definition of one object, from the first source to the last.
    pub fn definitions_of(&self, namespace: &str, name: &str) -> &[Object<T>] {
        let objects = self.namespace(namespace);
        let rest = &objects[objects.partition_point(|object| object.name() < name)..];
        match rest.get(1) {
            Some(second) if second.name() == name => &rest[..rest.partition_point(|object| object.name() == name)],
            _ => &rest[..usize::from(rest.first().is_some_and(|first| first.name() == name))],
        }
    }

    /// Whether no object of this kind is known.
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    fn namespace(&self, namespace: &str) -> &[Object<T>] {
        self.namespaces.get(namespace).map_or(&[], |range| &self.objects[range.clone()])
    }
}

/// Two definitions of one object that disagree: the one that is replaced, then the last.
pub type Conflict = [Object<()>; 2];

impl<T: PartialEq> Table<T> {
    pub(super) fn conflicts(&self) -> impl Iterator<Item = Conflict> {
        let header = |o: &Object<T>| Object { kind: o.kind, meta: o.meta.clone(), origin: o.origin, body: () };
        namesakes(&self.objects).filter_map(<[_]>::split_last).flat_map(move |(last, earlier)| {
            let differs = move |other: &&Object<T>| {
                // Of other kinds, labels and annotations seldom change a verdict.
                let meta_differs =
                    (&other.meta.labels, &other.meta.annotations) != (&last.meta.labels, &last.meta.annotations);
                other.body != last.body || (last.kind == "Namespace" && meta_differs)
            };
            earlier.iter().filter(differs).map(move |other| [header(other), header(last)])
        })
    }
}

fn namesakes<T>(objects: &[Object<T>]) -> impl Iterator<Item = &[Object<T>]> {
    objects.chunk_by(|a, b| a.name() == b.name() && a.namespace() == b.namespace())
}

fn winner<T>(definitions: &[Object<T>], source: Option<SourceId>) -> Option<&Object<T>> {
    let own = source.and_then(|source| {
        let up_to_own = &definitions[..definitions.partition_point(|object| object.origin.source <= source)];
        up_to_own.last().filter(|object| object.origin.source == source)
    });
    own.or(definitions.last())
}
