//! What a node does to a pod that was admitted.

pub mod ownership;
pub mod selinux;
pub mod start;
