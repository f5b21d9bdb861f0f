//! Kubernetes objects, reduced to the fields that gates read.
//!
//! The types deserialize from the API's own shape. Like the API server, they take an absent field as its zero value.

pub mod certificate;
pub mod control_plane;
pub mod custom_resource;
pub mod document;
pub mod json;
pub mod level;
mod lineage;
pub mod node;
mod object;
pub mod pod;
pub mod policy;
mod projection;
pub mod quantity;
pub mod rbac;
pub mod request;
pub mod review;
pub mod security_context;
pub mod selector;
pub mod snapshot;
pub mod storage;
pub mod stray;
pub mod user;
pub mod volume;
pub mod workload;

pub use object::{Meta, NameRef, Named, Namespace, Object, OwnerReference, ServiceAccount, StringMap};
