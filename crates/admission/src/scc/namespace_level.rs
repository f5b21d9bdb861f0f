//! The Pod Security level that OpenShift derives from the SCCs that a namespace's service accounts may use.

use std::sync::{Mutex, OnceLock, PoisonError};

use clearance_cluster::{Cluster, View};
use clearance_model::{
    Namespace, Object, Text,
    level::Level,
    rbac::Principal,
    route::SourceId,
    security_policy::{Ids, PolicyKind, SecurityPolicy},
    user::User,
    version::KubeVersion,
    volume::PLUGIN_TYPES,
    workload::Workload,
};
use foldhash::{HashMap, HashSet};

use super::{Allocation, access, ordered};
use crate::{pod_security, pod_security::DEFAULT_CAPABILITIES};

/// Keeps the cost of a level from growing with both the accounts and the files of a namespace.
#[derive(Debug, Default)]
pub(super) struct Levels {
    /// By namespace: the accounts that a grant names. All others hold only what `default` holds too.
    named: OnceLock<HashMap<Text, HashSet<Text>>>,
    /// The files that see other grants than everyone else does.
    dissenting: OnceLock<HashSet<SourceId>>,
    known: Mutex<HashMap<Key, Level>>,
}

/// A namespace, a dissenting file, and whether the namespace's IDs include root.
type Key = (Text, Option<SourceId>, bool);

/// The level of the widest SCC that any service account in the workload's namespace may use.
pub(super) fn namespace_level(
    view: View<'_>,
    workload: &Object<Workload>,
    namespace: Option<&Object<Namespace>>,
) -> Level {
    let (name, levels) = (workload.namespace(), &view.derived::<super::SccCache>().levels);
    let allocates_root = Allocation::of(namespace).users.iter().any(|range| range.min <= 0);
    let of_account = |account: &str| account_level(view, name, account, allocates_root);
    let exists = |account: &str| view.service_account(name, account).is_some();
    let named = levels.named.get_or_init(|| named_accounts(&view)).get(name);

    let dissenting = levels.dissenting.get_or_init(|| dissenting_files(&view));
    let key = (Text::from(name), view.source.filter(|source| dissenting.contains(source)), allocates_root);
    let known = || levels.known.lock().unwrap_or_else(PoisonError::into_inner);
    let cached = known().get(&key).copied();
    let shared = cached.unwrap_or_else(|| {
        let others = named.into_iter().flatten().filter(|account| exists(account));
        let level = others.map(|account| of_account(account)).fold(of_account("default"), Level::min);
        known().insert(key, level);
        level
    });
    match workload.pod.service_account() {
        own if named.is_some_and(|named| named.contains(own)) && !exists(own) => shared.min(of_account(own)),
        _ => shared,
    }
}

fn named_accounts(cluster: &Cluster) -> HashMap<Text, HashSet<Text>> {
    let listed = cluster.facts.sccs.definitions().iter().flat_map(|scc| &scc.users).map(|name| Principal::user(name));
    let mut named = HashMap::<_, HashSet<_>>::default();
    for principal in access::bindings_of_use(cluster, PolicyKind::Scc).principals(cluster).chain(listed) {
        if let Principal::ServiceAccount { namespace, name } = principal {
            named.entry(namespace.into()).or_default().insert(name.into());
        }
    }
    named
}

fn dissenting_files(Cluster { facts, .. }: &Cluster) -> HashSet<SourceId> {
    let roles = facts.roles.files_with_other_definitions().chain(facts.cluster_roles.files_with_other_definitions());
    let bindings = facts
        .role_bindings
        .files_with_other_definitions()
        .chain(facts.cluster_role_bindings.files_with_other_definitions());
    roles.chain(bindings).chain(facts.sccs.files_with_other_definitions()).collect()
}

/// The controller reads SCCs and bindings itself. It asks no authorizer, and misses an account that a binding names as
/// a `User`.
fn account_level(view: View<'_>, namespace: &str, account: &str, allocates_root: bool) -> Level {
    let user = User::signed_in_account(namespace, account);
    let mut grants = access::grants_of_use(view, PolicyKind::Scc, &user, namespace);
    grants.retain(|grant| grant.bound.binding.subjects[grant.bound.subject].kind != "User");
    let usable = ordered(view, PolicyKind::Scc).into_iter().filter(|scc| {
        access::listed(scc, &user).is_some() || grants.iter().any(|grant| grant.rule().has_name(scc.name()))
    });
    usable.map(|scc| level_of(scc, allocates_root)).min().unwrap_or(Level::Restricted)
}

/// The strictest level that admits every pod that `policy` admits, as OpenShift reckons it.
fn level_of(policy: &SecurityPolicy, allocates_root: bool) -> Level {
    let all_in = |names: &[Text], allowed: &[&str]| names.iter().all(|name| allowed.contains(&name.as_str()));
    let is_confining = |profile: &Text| {
        matches!(profile.as_str(), "runtime/default" | "docker/default") || profile.starts_with("localhost/")
    };
    let is_plain_label = policy.selinux.as_ref().is_some_and(|label| {
        label.user.is_empty()
            && label.role.is_empty()
            && ["", "container_t", "container_init_t", "container_kvm_t"].contains(&label.r#type.as_str())
    });
    let is_baseline = !(policy.privileged
        || policy.host_network
        || policy.host_pid
        || policy.host_ipc
        || policy.allows_volume("hostPath"))
        && policy.host_ports.is_empty()
        && all_in(&policy.allowed_capabilities, DEFAULT_CAPABILITIES)
        && policy.unsafe_sysctls.iter().all(|name| pod_security::is_safe_sysctl(name, KubeVersion(0)))
        && policy.seccomp.allowed.iter().all(is_confining)
        && is_plain_label;
    let is_never_root = match &policy.run_as_user {
        Ids::NonRoot => true,
        Ids::Allocated => !allocates_root,
        Ids::Exactly(user) => *user > 0,
        Ids::Must(ranges) => ranges.iter().all(|range| range.min > 0),
        Ids::Any | Ids::May(_) => false,
    };
    let is_restricted = is_never_root
        && !policy.escalation
        && !policy.seccomp.allowed.is_empty()
        && all_in(&policy.allowed_capabilities, &["NET_BIND_SERVICE"])
        && policy.dropped_capabilities.iter().any(|name| name == "ALL")
        && !PLUGIN_TYPES.iter().any(|key| policy.allows_volume(key));
    match (is_baseline, is_restricted) {
        (false, _) => Level::Privileged,
        (true, false) => Level::Baseline,
        (true, true) => Level::Restricted,
    }
}
