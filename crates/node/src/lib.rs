//! What a node does to a pod that was admitted.

pub mod data;
pub mod ownership;
pub mod scheduling;
pub mod selinux;
pub mod start;
