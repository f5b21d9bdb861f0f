//! Authorization, nodes and the control plane, through the command line.
#![cfg(test)]

mod commands;
mod control_plane;
mod newest_nodes;
mod real_nodes;
mod real_rbac;
mod support;
