//! What the API server does to an object by itself, between the admission plugins: decoding, defaults and validation.

mod apply;
mod common;
mod custom;
mod decoding;
pub mod defaults;
pub mod equality;
mod field;
mod flaw;
mod hints;
mod kinds;
mod metadata;
pub mod pod;
pub mod pod_changes;
pub mod pod_strategy;
mod served;
mod update;
mod validate;
mod way;

pub use apply::Update;
pub use flaw::{Flaw, FlawKind, Hint};
pub use kinds::lacks_rules;
pub use validate::{Sent, is_placeholder, validate, validate_pod, validate_template};
