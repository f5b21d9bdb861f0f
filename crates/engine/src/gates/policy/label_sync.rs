//! OpenShift's Pod Security defaults, and the labels that it derives from the SCCs usable in a namespace.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use super::{Holder, Holders, ordered};
use crate::{
    Text,
    cluster::View,
    data::openshift::POD_SECURITY_SINCE,
    gates::pod_security::{self, Basis, DEFAULT_CAPABILITIES, LABEL_PREFIX},
    model::{
        Object,
        level::{Level, Modes, Standard},
        policy::{Flavour, Ids, Policy},
        user::User,
        volume::{PLUGIN_TYPES, policy_name},
        workload::Workload,
    },
    route::SourceId,
    version::KubeVersion,
};

/// The level of each namespace so far. Finding one takes a look at every service account there.
#[derive(Debug, Default)]
pub(crate) struct Levels(Mutex<HashMap<(Text, Option<SourceId>), Level>>);

/// The standards that hold for a workload on this platform.
pub fn policy<'c>(view: View<'c>, workload: &Object<Workload>) -> pod_security::Policy<'c> {
    let namespace = view.namespace(workload.namespace());
    if view.settings.openshift().is_none_or(|release| release < POD_SECURITY_SINCE) {
        return pod_security::policy(view, namespace, Modes::default());
    }
    let restricted = Standard { level: Level::Restricted, ..Standard::default() };
    let configured =
        pod_security::configuration(view).is_some_and(|own| own.defaults.enforce.level != Level::Privileged);
    let enforcing = configured || view.control_plane.gate("OpenShiftPodSecurityAdmission") == Some(true);
    // A controller labels these three `privileged`.
    if ["default", "kube-system", "kube-public"].contains(&workload.namespace())
        && super::is_system_namespace(view, workload)
    {
        return pod_security::policy(view, namespace, Modes::default());
    }
    let defaults = Modes {
        enforce: if enforcing { restricted } else { Standard::default() },
        warn: restricted,
        audit: restricted,
    };
    let mut policy = pod_security::policy(view, namespace, defaults);

    let label = |key: &str| namespace.and_then(|namespace| namespace.meta.labels.get(key));
    let switch = label("security.openshift.io/scc.podSecurityLabelSync");
    let name = workload.namespace();
    let is_own = super::is_system_namespace(view, workload) || name == "kube-node-lease";
    if is_own || switch == Some("false") || (name.starts_with("openshift-") && switch != Some("true")) {
        return policy;
    }
    let level = namespace_level(view, workload);
    // A label that someone has set is kept, unless the namespace asks for synchronisation.
    let is_synced = |mode: &str| switch == Some("true") || label(&format!("{LABEL_PREFIX}{mode}")).is_none();
    for (mode, standard) in [("warn", &mut policy.modes.warn), ("audit", &mut policy.modes.audit)] {
        standard.level = if is_synced(mode) { level } else { standard.level };
    }
    if enforcing && is_synced("enforce") && view.settings.level.is_none() {
        (policy.modes.enforce.level, policy.basis) = (level, Basis::Synchronised);
    }
    policy
}

/// The level of the widest SCC that any service account in the workload's namespace may use.
fn namespace_level(view: View<'_>, workload: &Object<Workload>) -> Level {
    let namespace = workload.namespace();
    let of_accounts = |names: &mut dyn Iterator<Item = &str>| {
        let users = names.map(|name| User::impersonated(&User::service_account(namespace, name).name, &[]));
        let holders = Holders::new(view, Flavour::Scc, namespace, users.map(|user| (Holder::ServiceAccount, user)));
        let usable = ordered(view, Flavour::Scc).into_iter().filter(|scc| matches!(holders.access(scc), Ok(Some(_))));
        usable.map(|scc| level_of(scc)).min().unwrap_or(Level::Restricted)
    };
    let known = || view.synced_levels.0.lock().unwrap_or_else(PoisonError::into_inner);
    let key = (Text::from(namespace), view.source);
    let cached = known().get(&key).copied();
    let shared = cached.unwrap_or_else(|| {
        let level = of_accounts(
            &mut view.facts.service_accounts.in_namespace(view.source, namespace).map(Object::name).chain(["default"]),
        );
        known().insert(key, level);
        level
    });
    let own = workload.pod.service_account();
    if view.service_account(namespace, own).is_some() {
        shared
    } else {
        shared.min(of_accounts(&mut [own].into_iter()))
    }
}

/// The strictest level that admits every pod that `policy` admits, as OpenShift reckons it.
pub fn level_of(policy: &Policy) -> Level {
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
        Ids::NonRoot | Ids::Allocated => true,
        Ids::Exactly(user) => *user > 0,
        Ids::Must(ranges) => ranges.iter().all(|range| range.min > 0),
        Ids::Any | Ids::May(_) => false,
    };
    let is_restricted = is_never_root
        && !policy.escalation
        && !policy.seccomp.allowed.is_empty()
        && all_in(&policy.allowed_capabilities, &["NET_BIND_SERVICE"])
        && policy.dropped_capabilities.iter().any(|name| name == "ALL")
        && !PLUGIN_TYPES.iter().any(|key| policy.allows_volume(policy_name(key)));
    match (is_baseline, is_restricted) {
        (false, _) => Level::Privileged,
        (true, false) => Level::Baseline,
        (true, true) => Level::Restricted,
    }
}
