//! Argo CD's Applications and ApplicationSets.

pub mod application;
mod kustomize;
pub mod set;
