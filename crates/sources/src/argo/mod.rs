//! Argo CD's Applications and ApplicationSets.

pub mod application;
pub mod set;
