//! Flux's Kustomizations and HelmReleases.

pub mod artifact;
mod envsubst;
pub mod kustomization;
pub(crate) mod post_build;
pub mod release;
mod source;
mod values_from;
