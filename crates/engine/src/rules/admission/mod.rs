//! Rules on Pod Security, SCCs and PodSecurityPolicies.

mod invalid_pod;
mod pod_security;
mod pod_security_audit;
mod pod_security_label;
mod pod_security_warn;
mod violation;

use super::Rule;

pub static RULES: &[&Rule] = &[
    &invalid_pod::RULE,
    &pod_security::RULE,
    &pod_security_warn::RULE,
    &pod_security_audit::RULE,
    &pod_security_label::RULE,
];
