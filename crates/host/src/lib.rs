//! Volume ownership on real trees, audit logs, and SELinux modules.

pub mod api_audit;
mod lines;
pub mod log_text;
pub mod selinux;
#[cfg(unix)]
pub mod tree;
pub mod write;
