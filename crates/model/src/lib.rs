//! Kubernetes objects, reduced to the fields that gates read.
//!
//! The types deserialize from the API's own shape. Like the API server, they take an absent field as its zero value.

pub mod access_request;
pub mod address;
pub mod amount;
pub mod api_resource;
pub mod byte_size;
pub mod capability;
pub mod cause;
pub mod certificate;
mod claim;
pub mod classes;
mod container_slot;
pub mod custom_resource;
pub mod data;
pub mod data_source;
pub mod demands;
pub mod document;
pub mod edit;
pub mod fact_kinds;
pub mod fields;
pub mod image;
pub mod install;
pub mod json;
pub mod json_edit;
pub mod launch;
pub mod level;
pub mod limits;
mod lineage;
pub mod names;
pub mod node;
pub mod object;
pub mod operated;
pub mod operators;
pub mod overlay_scope;
pub mod pattern;
pub mod pod;
mod projection;
pub mod rbac;
pub mod recipe;
pub mod references;
pub mod release;
pub mod resources;
pub mod review;
pub mod right;
pub mod route;
pub mod security_context;
pub mod security_policy;
pub mod selector;
pub mod selinux;
pub mod snapshot;
pub mod storage;
pub mod stray;
pub mod unjudged;
pub mod usage;
pub mod user;
pub mod variables;
pub mod version;
pub mod volume;
pub mod webhooks;
pub mod wording;
pub mod workload;
pub mod written;

pub use object::{
    Meta, NameRef, Named, Namespace, Object, ObjectName, OwnerReference, ServiceAccount, StringMap, WAIVER_PREFIX,
    is_same,
};

/// A string that is stored inline when short, as most names are.
pub type Text = compact_str::CompactString;
