//! Facts about releases and vendors, a table each.

pub mod admission_plugins;
pub mod api_resources;
pub mod api_versions;
pub mod bootstrap_policy;
pub mod drivers;
pub mod feature;
pub mod feature_gates;
pub mod kinds;
pub mod node_features;
pub mod openshift;
pub mod pod_features;
pub mod pod_makers;
pub mod policy_kinds;
pub mod rbac_features;
pub mod schemas;
pub mod selinux;
mod sorted;
mod surveyed;
pub mod validation_features;
pub mod volume_features;
