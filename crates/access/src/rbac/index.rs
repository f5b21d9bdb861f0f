//! Bindings by the principals that they name, built on first use.

use std::{hash::BuildHasher, sync::OnceLock};

use clearance_cluster::{Cluster, Table, View};
use clearance_model::{
    Object, Text,
    overlay_scope::OverlayScopes,
    rbac::{Binding, PolicyRule, Principal, Role},
    route::SourceId,
};
use foldhash::{HashMap, HashSet, fast::FixedState};

use super::{Bound, Permissions, bootstrap, files_with_other_definitions, sources};

/// What is worked out once for a cluster.
#[derive(Debug, Default)]
pub struct Lookups {
    all: OnceLock<BindingIndex>,
    pub(super) files_with_other_definitions: OnceLock<HashSet<SourceId>>,
    /// For each aggregating ClusterRole, the names of the roles that some definition of it may select.
    pub(super) selected: OnceLock<HashMap<Text, OnceLock<Vec<Text>>>>,
}

/// Makes an RBAC decision independent of the number of bindings.
#[derive(Debug)]
pub struct BindingIndex {
    /// One for each subject of each binding, sorted.
    entries: Vec<IndexedBinding>,
    /// The position of the first entry with each key.
    starts: HashMap<u64, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct IndexedBinding {
    /// A hash of the principal and the binding's namespace. A lookup checks what it finds.
    key: u64,
    list: BindingList,
    position: usize,
    subject: usize,
    /// It stands for every definition of its binding, which all say the same.
    is_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum BindingList {
    ClusterWide,
    Namespaced,
    Bootstrap,
}

impl BindingList {
    fn bindings(self, cluster: &Cluster) -> &[Object<Binding>] {
        match self {
            Self::ClusterWide => cluster.facts.cluster_role_bindings.definitions(),
            Self::Namespaced => cluster.facts.role_bindings.definitions(),
            Self::Bootstrap => &bootstrap(cluster).bindings,
        }
    }
}

impl BindingIndex {
    pub(super) fn of(cluster: &Cluster) -> &Self {
        cluster.derived::<Lookups>().all.get_or_init(|| Self::new(cluster, |_| true))
    }

    /// Only the bindings that may give a rule that `is_wanted`. A question that is asked for every pod takes few.
    pub fn for_rules(cluster: &Cluster, is_wanted: impl Fn(&PolicyRule) -> bool) -> Self {
        let defined = cluster.facts.cluster_roles.definitions().iter().chain(cluster.facts.roles.definitions());
        let roles = defined.chain(&bootstrap(cluster).roles);
        let has_one = |role: &Object<Role>| role.rules.iter().any(&is_wanted);
        let aggregates_one = |role| {
            !files_with_other_definitions(cluster).is_empty() || sources(cluster.view(), role).into_iter().any(has_one)
        };
        let names: HashSet<_> = roles
            .filter(|role| has_one(role) || (role.aggregates() && aggregates_one(role)))
            .map(Object::name)
            .collect();
        Self::new(cluster, |binding| names.contains(binding.role_ref.name.as_str()))
    }

    fn new(cluster: &Cluster, keep: impl Fn(&Binding) -> bool) -> Self {
        let mut entries = Vec::new();
        for list in [BindingList::ClusterWide, BindingList::Namespaced, BindingList::Bootstrap] {
            for (position, binding) in list.bindings(cluster).iter().enumerate().filter(|(_, binding)| keep(binding)) {
                entries.extend(Bound::all_of(binding).map(|bound| IndexedBinding {
                    key: key(bound.principal, binding.namespace()),
                    list,
                    position,
                    subject: bound.subject,
                    is_shared: false,
                }));
            }
        }
        // Not in parallel: a worker that waited here could steal a task that needs this same index.
        entries.sort_unstable();
        Self::of_sorted(entries)
    }

    /// Without the bindings that, seen from any file, give a principal only what earlier ones do. `grant_index` tells what a
    /// rule gives. Many pods of an account that many bindings name then cost their sum, not their product.
    pub fn without_repeats(mut self, cluster: &Cluster, grant_index: impl Fn(&PolicyRule) -> Vec<&str>) -> Self {
        let (view, disputed) = (cluster.view(), disputed_names(cluster));
        let mut given = HashSet::default();
        self.entries.dedup_by_key(|entry| (entry.key, entry.list, entry.position));
        self.entries.retain_mut(|entry| {
            let binding = &entry.list.bindings(cluster)[entry.position];
            let Some(bound) = Bound::new(binding, entry.subject) else { return false };
            let role_name = binding.role_ref.name.as_str();
            let may_differ = [binding.name(), role_name].iter().any(|name| disputed.contains(*name))
                || (!files_with_other_definitions(cluster).is_empty()
                    && super::role(view, binding.namespace(), &binding.role_ref).is_some_and(|role| role.aggregates()));
            if may_differ || binding.origin.is_built_in() {
                return true;
            }
            entry.is_shared = true;
            let holder = (entry.key, binding.subjects[entry.subject].kind.as_str());
            let held = Permissions::through(view, [bound]);
            let before = given.len();
            given.extend(held.all().flat_map(|grant| grant_index(grant.rule())).map(|gift| (holder, gift)));
            given.len() > before
        });
        Self::of_sorted(self.entries)
    }

    fn of_sorted(entries: Vec<IndexedBinding>) -> Self {
        let starts = entries.iter().enumerate().rev().map(|(position, entry)| (entry.key, position)).collect();
        Self { entries, starts }
    }

    /// Everyone whom any definition of these bindings names.
    pub fn principals<'c>(&'c self, cluster: &'c Cluster) -> impl Iterator<Item = Principal<'c>> {
        let bound = |entry: &IndexedBinding| Bound::new(&entry.list.bindings(cluster)[entry.position], entry.subject);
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
            let mut binding = &entry.list.bindings(view.cluster)[entry.position];
            if entry.is_shared {
                binding = table_of(view, binding).get(view.source, binding.namespace(), binding.name())?;
            }
            let bound = Bound::new(binding, entry.subject)?;
            (bound.principal == principal && binding.namespace() == namespace && is_in_force(view, binding))
                .then_some(bound)
        })
    }
}

/// The names of the roles and bindings whose definitions do not all say the same, or that not every file sees.
fn disputed_names(Cluster { facts, scopes, .. }: &Cluster) -> HashSet<&str> {
    fn of<'t, T: PartialEq>(table: &'t Table<T>, scopes: &'t OverlayScopes) -> impl Iterator<Item = &'t str> {
        let disputes = table.definitions().array_windows().filter(|[one, next]| {
            (one.namespace(), one.name()) == (next.namespace(), next.name()) && one.body != next.body
        });
        let hidden = table.definitions().iter().filter(|one| scopes.is_alternative(one.origin.source));
        disputes.map(|[one, _]| one).chain(hidden).map(Object::name)
    }
    let scopes = &scopes;
    let roles = of(&facts.roles, scopes).chain(of(&facts.cluster_roles, scopes));
    roles.chain(of(&facts.role_bindings, scopes)).chain(of(&facts.cluster_role_bindings, scopes)).collect()
}

fn table_of<'c>(view: View<'c>, binding: &Object<Binding>) -> &'c Table<Binding> {
    let facts = &view.cluster.facts;
    if binding.namespace().is_empty() { &facts.cluster_role_bindings } else { &facts.role_bindings }
}

/// Whether no other definition replaces this binding.
pub(super) fn is_in_force(view: View<'_>, binding: &Object<Binding>) -> bool {
    // OpenShift's built-in grants stay, for they are added only to a cluster that has no SCCs of its own.
    let is_superseded = binding.origin.is_built_in() && view.has_listed(binding.kind, binding.namespace());
    table_of(view, binding)
        .get(view.source, binding.namespace(), binding.name())
        .map_or(binding.origin.is_built_in() && !is_superseded, |winner| std::ptr::eq(winner, binding))
}

fn key(principal: Principal<'_>, namespace: &str) -> u64 {
    FixedState::default().hash_one((principal, namespace))
}
