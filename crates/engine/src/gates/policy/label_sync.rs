//! OpenShift's Pod Security defaults, and the labels that it derives from the SCCs usable in a namespace.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::{Allocation, access, named_namespace, ordered};
use crate::{
    Text,
    cluster::View,
    data::openshift::{
        FORCES_PRIVILEGED, OVERWRITES_LABELS, POD_SECURITY, is_never_synchronised, synchronised_version,
    },
    gates::pod_security::{self, Basis, DEFAULT_CAPABILITIES},
    model::{
        Namespace, Object, StringMap,
        level::{Level, Mode, Modes, Standard},
        policy::{Flavour, Ids, Policy},
        user::User,
        volume::PLUGIN_TYPES,
        workload::Workload,
    },
    route::SourceId,
    version::KubeVersion,
};

/// The label with which a namespace asks for synchronisation, or declines it.
pub const SWITCH_LABEL: &str = "security.openshift.io/scc.podSecurityLabelSync";

/// The level of each namespace so far. Finding one takes a look at every service account there.
#[derive(Debug, Default)]
pub(super) struct Levels(Mutex<HashMap<(Text, Option<SourceId>), Level>>);

/// The standards that hold on this platform for a workload in `namespace`.
pub fn policy<'c>(
    view: View<'c>,
    workload: &Object<Workload>,
    namespace: Option<&'c Object<Namespace>>,
) -> pod_security::Policy<'c> {
    let Some(release) = view.settings.openshift().filter(|release| release.has(POD_SECURITY)) else {
        return pod_security::policy(view, namespace, Modes::default());
    };
    let name = named_namespace(view, workload).unwrap_or_default();
    if ["default", "kube-system", "kube-public"].contains(&name) {
        let mut policy = pod_security::policy(view, namespace, Modes::default());
        if release.has(FORCES_PRIVILEGED) {
            let open = Mode::ALL.into_iter().filter(|mode| *mode != Mode::Enforce || view.settings.level.is_none());
            open.for_each(|mode| policy.modes[mode].level = Level::Privileged);
        }
        return policy;
    }
    let restricted = Standard { level: Level::Restricted, ..Standard::default() };
    let configured =
        pod_security::configuration(view).is_some_and(|own| own.defaults.enforce.level != Level::Privileged);
    let enforcing = configured || view.control_plane.gate("OpenShiftPodSecurityAdmission") == Some(true);
    let defaults = Modes {
        enforce: if enforcing { restricted } else { Standard::default() },
        warn: restricted,
        audit: restricted,
    };
    let mut policy = pod_security::policy(view, namespace, defaults);

    let no_labels = StringMap::default();
    let labels = namespace.map_or(&no_labels, |namespace| &namespace.meta.labels);
    let is_asked_for = labels.get(SWITCH_LABEL) == Some("true");
    let is_declined = labels.get(SWITCH_LABEL) == Some("false") || (name.starts_with("openshift-") && !is_asked_for);
    if is_declined || is_never_synchronised(name) {
        return policy;
    }
    let level = namespace_level(view, workload, namespace);
    let is_written = |label| is_asked_for || release.has(OVERWRITES_LABELS) || labels.get(label).is_none();
    let syncs_enforce = enforcing && view.settings.level.is_none();
    for mode in Mode::ALL.into_iter().filter(|mode| *mode != Mode::Enforce || syncs_enforce) {
        if is_written(mode.level_label()) {
            policy.modes[mode].level = level;
        }
        if is_written(mode.version_label()) {
            policy.modes[mode].version = synchronised_version(release);
        }
    }
    if syncs_enforce && is_written(Mode::Enforce.level_label()) {
        policy.basis = Basis::Synchronised;
    }
    policy
}

/// The level of the widest SCC that any service account in the workload's namespace may use.
fn namespace_level(view: View<'_>, workload: &Object<Workload>, namespace: Option<&Object<Namespace>>) -> Level {
    let name = workload.namespace();
    let of_account = |account: &str| account_level(view, name, account, &Allocation::of(namespace));
    let known = || view.policy_index.levels.0.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (Text::from(name), view.source);
    let cached = known().get(&key).copied();
    let shared = cached.unwrap_or_else(|| {
        let defined = view.facts.service_accounts.in_namespace(view.source, name).map(Object::name);
        let level =
            defined.filter(|account| *account != "default").map(of_account).fold(of_account("default"), Level::min);
        known().insert(key, level);
        level
    });
    match workload.pod.service_account() {
        own if own == "default" || view.service_account(name, own).is_some() => shared,
        own => shared.min(of_account(own)),
    }
}

/// The controller reads SCCs and bindings itself. It asks no authorizer, and misses an account that a binding names as
/// a `User`.
fn account_level(view: View<'_>, namespace: &str, account: &str, allocation: &Allocation) -> Level {
    let user = User::signed_in_account(namespace, account);
    let mut grants = access::grants_of_use(view, Flavour::Scc, &user, namespace);
    grants.retain(|grant| grant.bound.binding.subjects[grant.bound.subject].kind != "User");
    let usable = ordered(view, Flavour::Scc).into_iter().filter(|scc| {
        access::listed(scc, &user).is_some() || grants.iter().any(|grant| grant.rule().has_name(scc.name()))
    });
    usable.map(|scc| level_of(scc, allocation)).min().unwrap_or(Level::Restricted)
}

/// The strictest level that admits every pod that `policy` admits, as OpenShift reckons it.
fn level_of(policy: &Policy, allocation: &Allocation) -> Level {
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
        Ids::Allocated => allocation.users.iter().all(|range| range.min > 0),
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
