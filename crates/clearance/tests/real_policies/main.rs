//! Seeded policies of our own, against a real API server, `kyverno` and `opa`.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "test helpers")]

mod admission;
mod kyverno;
mod pods;
mod rego;
