//! Whether containers start: images, the gate, `fix`, and pasted errors. No test here needs an API server.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "test helpers")]

mod errors;
mod errors_of_rules;
mod fixing;
mod gate;
mod image;
mod node;
mod reading;
#[cfg(target_os = "linux")]
mod real_runtime;
mod registry;
mod support;
