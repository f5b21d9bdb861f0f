//! Rules on volume ownership.

use super::Rule;

pub static RULES: &[&Rule] = &[];
