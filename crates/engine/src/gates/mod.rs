//! What the cluster does. Each gate is a pure function of the cluster's facts.

#[doc(hidden)]
pub mod api_error;
pub mod authorization;
pub mod cause;
pub mod defaulting;
pub(crate) mod equality;
pub mod escalation;
pub mod node_authorizer;
pub mod node_restriction;
pub mod ownership;
pub mod pod_security;
pub mod rbac;
pub mod scc;
pub mod selinux;
#[doc(hidden)]
pub mod start;
pub mod validation;

pub use crate::released::gates::*;
