//! Authorization, nodes and the control plane, through the command line. No test here needs an API server.
#![cfg(test)]

mod commands;
mod control_plane;
mod newest_nodes;
#[path = "../common/mod.rs"]
mod support;
