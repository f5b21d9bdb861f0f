//! What the cluster does. Each gate is a pure function of the cluster's facts.

pub mod admission;
pub mod authorization;
pub mod escalation;
pub mod node;
pub mod rbac;
