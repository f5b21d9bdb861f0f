//! Rules on Pod Security, SCCs and PodSecurityPolicies.

use super::Rule;

pub static RULES: &[&Rule] = &[];
