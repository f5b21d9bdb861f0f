//! Verdicts and plans, compared with a real API server's.
#![allow(clippy::unwrap_used, reason = "test helpers")]

mod admission;
mod chain;
mod fixing;
#[cfg(unix)]
mod migrate;
mod namespace_limits;
mod nodes;
mod objects;
mod rbac;
mod reviews;
#[path = "../common/mod.rs"]
mod support;

use support::*;
