//! Rules on charts, overlays, releases and applications, and on what became of their rendering.

pub(crate) mod failed;
pub(crate) mod shortfalls;
mod unread_value;

use crate::finding::Rule;

pub(crate) static RULES: &[&Rule] = &[&failed::RULE, &unread_value::RULE];
