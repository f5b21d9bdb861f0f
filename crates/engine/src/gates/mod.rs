//! What the cluster does. Each gate is a pure function of the cluster's facts.

pub mod admission;
pub mod authorization;
pub mod cause;
pub mod defaulting;
pub mod escalation;
pub mod node;
pub mod node_restriction;
pub mod ownership;
pub mod pod_security;
pub mod policy;
pub mod rbac;
pub mod review;
pub mod selinux;
pub mod validation;
