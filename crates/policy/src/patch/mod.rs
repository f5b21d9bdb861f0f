//! The ways in which a policy writes a change to an object.

pub(crate) mod apply_configuration;
pub mod json_patch;
mod shape;
pub mod strategic;
