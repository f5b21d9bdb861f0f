//! Argo CD's Applications and ApplicationSets.

pub mod application;
mod build_environment;
mod generators;
mod go_template;
mod kustomize;
pub mod set;
mod templating;
mod values_files;
