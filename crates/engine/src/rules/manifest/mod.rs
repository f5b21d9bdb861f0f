//! Rules on how a manifest is written.

use super::Rule;

pub static RULES: &[&Rule] = &[];
