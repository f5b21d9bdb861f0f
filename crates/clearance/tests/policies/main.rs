//! The cluster's own policies, with no server.
#![allow(clippy::unwrap_used, reason = "test helpers")]

mod admission;
mod bounds;
mod findings;
mod gatekeeper;
mod kyverno;
mod support;
