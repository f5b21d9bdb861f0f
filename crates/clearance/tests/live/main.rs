//! Live reading, the webhook, the controller and the chart, against a real API server.
#![cfg(unix)]
#![allow(clippy::unwrap_used, reason = "a helper of a test fails the test")]

mod chart;
mod controller;
mod faults;
mod installing;
mod least_roles;
mod migrating;
mod policies;
mod reading;
mod replayed_log;
mod retries;
mod server;
mod support;
mod webhook;
#[cfg(target_os = "linux")]
mod writers;
