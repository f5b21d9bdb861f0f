//! Rules on Pod Security, SCCs and PodSecurityPolicies.

mod invalid_pod;
mod pod_security;
mod pod_security_audit;
mod pod_security_label;
mod pod_security_warn;
mod psp_refused;
mod refusal;
mod scc_for_everyone;
mod scc_grants;
mod scc_listed_subject;
mod scc_platform;
mod scc_refused;
mod scc_skipped;
mod scc_unneeded;
mod undecided;
mod violation;

use super::Rule;

pub static RULES: &[&Rule] = &[
    &invalid_pod::RULE,
    &pod_security::RULE,
    &pod_security_warn::RULE,
    &pod_security_audit::RULE,
    &pod_security_label::RULE,
    &scc_refused::RULE,
    &psp_refused::RULE,
    &undecided::RULE,
    &scc_skipped::RULE,
    &scc_platform::RULE,
    &scc_unneeded::RULE,
    &scc_for_everyone::RULE,
    &scc_listed_subject::RULE,
];
