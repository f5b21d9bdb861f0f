//! Gates and rules on small inputs, in process and with no server.
#![allow(clippy::unwrap_used, reason = "test helpers")]

mod chain;
mod drivers;
mod objects;
mod operators;
mod rules;
mod starts;
mod support;
