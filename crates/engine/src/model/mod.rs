//! Kubernetes objects, reduced to the fields that gates read.
//!
//! The types deserialize from the API's own shape. Like the API server, they take an absent field as its zero value.

pub mod access_request;
#[doc(hidden)]
pub mod address;
#[doc(hidden)]
pub mod amount;
#[doc(hidden)]
pub mod api_resource;
pub mod byte_size;
#[doc(hidden)]
pub mod capability;
pub mod certificate;
mod claim;
#[doc(hidden)]
pub mod classes;
pub mod custom_resource;
#[doc(hidden)]
pub mod demands;
pub mod document;
#[doc(hidden)]
pub mod edit;
#[doc(hidden)]
pub mod fields;
#[doc(hidden)]
pub mod image;
pub mod json;
#[doc(hidden)]
pub mod launch;
pub mod level;
#[doc(hidden)]
pub mod limits;
mod lineage;
pub mod node;
pub(crate) mod object;
#[doc(hidden)]
pub mod operators;
pub mod pod;
mod projection;
pub mod rbac;
#[doc(hidden)]
pub mod release;
#[doc(hidden)]
pub mod resources;
pub mod review;
#[doc(hidden)]
pub mod right;
pub mod security_context;
pub mod security_policy;
pub mod selector;
pub mod snapshot;
pub mod storage;
pub mod stray;
#[doc(hidden)]
pub mod unjudged;
#[doc(hidden)]
pub mod usage;
pub mod user;
pub mod volume;
#[doc(hidden)]
pub mod webhooks;
pub mod workload;
#[doc(hidden)]
pub mod written;

pub use object::{Meta, NameRef, Named, Namespace, Object, OwnerReference, ServiceAccount, StringMap};
#[doc(hidden)]
pub use object::{ObjectName, WAIVER_PREFIX};

pub use crate::released::model::*;
