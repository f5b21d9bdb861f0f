//! The rules that other code treats in a way of their own.

use super::{admission, control_plane, manifest, policies, rbac, selinux, start, volumes};
use crate::{cluster::RBAC_KINDS, finding::Rule};

/// Those that report a refusal on security grounds. Their cures depend on each other, and are planned together.
pub(crate) static SECURITY_REFUSALS: [&Rule; 3] =
    [&admission::pod_security::RULE, &admission::scc_refused::RULE, &admission::psp_refused::RULE];

/// Those that report any other refusal.
pub(crate) static OTHER_REFUSALS: [&Rule; 9] = [
    &policies::refused::RULE,
    &admission::invalid_pod::RULE,
    &admission::limit_range::RULE,
    &admission::quota_refused::RULE,
    &admission::account_refused::RULE,
    &admission::priority_refused::RULE,
    &admission::runtime_class_refused::RULE,
    &admission::inline_volume::RULE,
    &admission::mirror_pod::RULE,
];

/// Those whose cure is a judgement that only a person can make, or is not needed for anything to work.
pub(crate) static LEFT_TO_PEOPLE: [&Rule; 6] = [
    &admission::pod_security_warn::RULE,
    &selinux::needless_privilege::RULE,
    &control_plane::node_binding::RULE,
    &rbac::operator_role_deletion::RULE,
    &rbac::operator_finalizers::RULE,
    &rbac::operator_scc_use::RULE,
];

/// Those that are reported of an object that is only a fact, too.
pub(super) static ABOUT_FACTS_TOO: [&Rule; 2] = [&policies::invalid::RULE, &policies::new_refusal::RULE];

/// Those that conclude something from the absence of an object, and the kinds that they must see all of.
pub(super) static FROM_ABSENCE: [(&Rule, &[&str]); 6] = [
    (&rbac::missing_role::RULE, &["Role", "ClusterRole"]),
    (&rbac::missing_account::RULE, &["ServiceAccount", "Namespace"]),
    (&rbac::operator_role_deletion::RULE, &RBAC_KINDS),
    (&rbac::operator_scc_use::RULE, &RBAC_KINDS),
    (&rbac::operator_finalizers::RULE, &RBAC_KINDS),
    (
        &admission::scc_unneeded::RULE,
        &["Pod", "Deployment", "StatefulSet", "DaemonSet", "CronJob", "Role", "RoleBinding"],
    ),
];

/// The two ways in which a shared volume is reported: by an `fsGroup` that is written, and by one that is filled in.
pub const SHARED_VOLUME: &Rule = &volumes::shared_volume::RULE;
pub const INJECTED_GROUP: &Rule = &volumes::injected::RULE;

/// The one that names what a run has not looked into.
pub const NOT_JUDGED: &Rule = &manifest::not_judged::RULE;

/// Those that tell of a container that starts and may then fail.
pub const AFTER_START: [&Rule; 3] = [&start::program_fails::RULE, &start::folder::RULE, &start::port::RULE];

/// Those that a webhook runs unless it is told otherwise.
pub const OF_WEBHOOK: [&Rule; 5] = [
    SHARED_VOLUME,
    INJECTED_GROUP,
    &volumes::protected::RULE,
    &volumes::sub_path::RULE,
    &volumes::unknown_storage::RULE,
];

/// Whether the rule with this name reports why a workload is not admitted.
pub fn explains_refusal(name: &str) -> bool {
    SECURITY_REFUSALS.iter().chain(&OTHER_REFUSALS).any(|rule| rule.name == name)
}
