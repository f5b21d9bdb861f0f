//! Rules on SELinux.

use super::Rule;

pub static RULES: &[&Rule] = &[];
