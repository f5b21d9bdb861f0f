//! The engines on small policies, in process.
#![allow(clippy::unwrap_used, reason = "test helpers")]

mod admission;
mod bounds;
mod gatekeeper;
mod kyverno;
mod support;
