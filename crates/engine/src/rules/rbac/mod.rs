//! Rules on roles and bindings.

use super::Rule;

pub static RULES: &[&Rule] = &[];
