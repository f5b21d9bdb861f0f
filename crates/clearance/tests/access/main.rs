//! Authorization, nodes and the control plane, through the command line. No test here needs an API server.
#![cfg(test)]

mod commands;
mod control_plane;
mod installs;
mod least_roles;
mod newest_nodes;
mod objects;
mod reviews;
#[path = "../common/mod.rs"]
mod support;
