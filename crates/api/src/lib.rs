//! What the API server does to an object by itself, between the admission plugins: defaults and validation.

pub mod defaults;
pub mod equality;
pub mod pod_changes;
pub mod pod_strategy;
pub mod validation;
