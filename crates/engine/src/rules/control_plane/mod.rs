//! Rules on the control plane's configuration and on kubelets.

use super::Rule;

pub static RULES: &[&Rule] = &[];
