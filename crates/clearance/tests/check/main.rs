//! `check` and `why`, run as users run them. No test here needs an API server.
#![allow(clippy::unwrap_used, reason = "test helpers")]

mod adoption;
mod assumptions;
mod changes;
mod documentation;
mod fixing;
mod formats;
mod integrations;
mod layers;
mod migrate;
mod namespace_limits;
mod operators;
mod pages;
mod pod_security;
mod policies;
mod repositories;
mod schemas;
mod skipping;
#[path = "../common/mod.rs"]
mod support;

use support::*;
