//! The pods that operators make of custom resources.
//!
//! What the cluster shows comes first, then a recipe, then whatever in the resource has the shape of a pod. Each becomes
//! a workload with the resource's kind, name and origin, which the gates judge as they do any other.

mod accounts;
mod catalogue;
mod compiled;
mod expansion;
mod field_path;
mod owned;
mod resource;
mod shapes;
mod workloads;

pub use compiled::check_recipe;
pub use workloads::add_workloads;
