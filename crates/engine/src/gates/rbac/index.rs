//! Bindings by the principals that they name, built on first use.

use std::{hash::BuildHasher, sync::OnceLock};

use foldhash::{HashMap, HashSet, fast::FixedState};

use super::{Bound, bootstrap, dissenters, sources};
use crate::{
    Text,
    cluster::{Cluster, Table, View},
    model::{
        Object,
        rbac::{Binding, PolicyRule, Principal, Role},
    },
    route::SourceId,
};

/// What is worked out once for a cluster.
#[derive(Debug, Default)]
pub(crate) struct Lookups {
    all: OnceLock<Index>,
    pub(super) dissenters: OnceLock<HashSet<SourceId>>,
    /// For each aggregating ClusterRole, the names of the roles that some definition of it may select.
    pub(super) selected: OnceLock<HashMap<Text, OnceLock<Vec<Text>>>>,
}

/// Makes an RBAC decision independent of the number of bindings.
#[derive(Debug)]
pub(crate) struct Index {
    /// One for each subject of each binding, sorted.
    entries: Vec<Entry>,
    /// The position of the first entry with each key.
    starts: HashMap<u64, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    /// A hash of the principal and the binding's namespace. A lookup checks what it finds.
    key: u64,
    list: List,
    position: usize,
    subject: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum List {
    ClusterWide,
    Namespaced,
    Bootstrap,
}

impl List {
    fn bindings(self, cluster: &Cluster) -> &[Object<Binding>] {
        match self {
            Self::ClusterWide => cluster.facts.cluster_role_bindings.definitions(),
            Self::Namespaced => cluster.facts.role_bindings.definitions(),
            Self::Bootstrap => &bootstrap(cluster).bindings,
        }
    }
}

impl Index {
    pub(super) fn of(cluster: &Cluster) -> &Self {
        cluster.rbac_lookups.all.get_or_init(|| Self::new(cluster, |_| true))
    }

    /// Only the bindings that may give a rule that `is_wanted`. A question that is asked for every pod takes few.
    pub(crate) fn for_rules(cluster: &Cluster, is_wanted: impl Fn(&PolicyRule) -> bool) -> Self {
        let defined = cluster.facts.cluster_roles.definitions().iter().chain(cluster.facts.roles.definitions());
        let roles = defined.chain(&bootstrap(cluster).roles);
        let has_one = |role: &Object<Role>| role.rules.iter().any(&is_wanted);
        let aggregates_one =
            |role| !dissenters(cluster).is_empty() || sources(cluster.view(), role).into_iter().any(has_one);
        let names: HashSet<_> = roles
            .filter(|role| has_one(role) || (role.aggregates() && aggregates_one(role)))
            .map(Object::name)
            .collect();
        Self::new(cluster, |binding| names.contains(binding.role_ref.name.as_str()))
    }

    fn new(cluster: &Cluster, keep: impl Fn(&Binding) -> bool) -> Self {
        let mut entries = Vec::new();
        for list in [List::ClusterWide, List::Namespaced, List::Bootstrap] {
            for (position, binding) in list.bindings(cluster).iter().enumerate().filter(|(_, binding)| keep(binding)) {
                entries.extend(Bound::all_of(binding).map(|bound| Entry {
                    key: key(bound.principal, binding.namespace()),
                    list,
                    position,
                    subject: bound.subject,
                }));
            }
        }
        // Not in parallel: a worker that waited here could steal a task that needs this same index.
        entries.sort_unstable();

        let starts = entries.iter().enumerate().rev().map(|(position, entry)| (entry.key, position)).collect();
        Self { entries, starts }
    }

    /// Everyone whom any definition of these bindings names.
    pub(crate) fn principals<'c>(&'c self, cluster: &'c Cluster) -> impl Iterator<Item = Principal<'c>> {
        let bound = |entry: &Entry| Bound::new(&entry.list.bindings(cluster)[entry.position], entry.subject);
        self.entries.iter().filter_map(bound).map(|bound| bound.principal)
    }

    /// The bindings in `namespace` that name `principal`; the ClusterRoleBindings if it is empty.
    pub(super) fn naming<'c>(
        &'c self,
        view: View<'c>,
        principal: Principal<'_>,
        namespace: &str,
    ) -> impl Iterator<Item = Bound<'c>> {
        let key = key(principal, namespace);
        let first = self.starts.get(&key).copied().unwrap_or(self.entries.len());
        self.entries[first..].iter().take_while(move |entry| entry.key == key).filter_map(move |entry| {
            let binding = &entry.list.bindings(view.cluster)[entry.position];
            let bound = Bound::new(binding, entry.subject)?;
            (bound.principal == principal && binding.namespace() == namespace && is_in_force(view, binding))
                .then_some(bound)
        })
    }
}

/// Whether no other definition replaces this binding.
pub(super) fn is_in_force(view: View<'_>, binding: &Object<Binding>) -> bool {
    let facts = &view.facts;
    // OpenShift's built-in grants stay, for they are added only to a cluster that has no SCCs of its own.
    let is_superseded = binding.origin.is_built_in() && view.has_listed(binding.kind, binding.namespace());
    let table: &Table<_> =
        if binding.namespace().is_empty() { &facts.cluster_role_bindings } else { &facts.role_bindings };
    table
        .get(view.source, binding.namespace(), binding.name())
        .map_or(!is_superseded, |winner| std::ptr::eq(winner, binding))
}

fn key(principal: Principal<'_>, namespace: &str) -> u64 {
    FixedState::default().hash_one((principal, namespace))
}
