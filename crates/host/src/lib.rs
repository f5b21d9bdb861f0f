//! Volume ownership on real trees, audit logs, and SELinux modules.

pub mod api_audit;
mod lines;
#[doc(hidden)]
pub mod log_text;
pub mod selinux;
#[cfg(unix)]
pub mod tree;
#[doc(hidden)]
pub mod write;
