//! What a Kubernetes or OpenShift cluster does to a workload, as pure functions.
//!
//! Data flows one way: [`model`] objects are indexed into a [`cluster::Cluster`], [`gates`] decide what the cluster
//! does, and [`rules`] decide what is worth a [`finding::Finding`]. Nothing here does I/O.

pub mod access;
#[doc(hidden)]
pub mod admission;
pub mod cluster;
#[doc(hidden)]
pub mod control_plane;
pub mod data;
pub mod finding;
pub mod gates;
pub mod model;
pub mod plans;
mod released;
pub mod route;
pub mod rules;
pub mod survey;
pub mod version;
pub mod wording;

/// A string that is stored inline when short, as most names are.
pub type Text = compact_str::CompactString;
