//! Volume ownership on real trees, SELinux audit logs and SELinux modules.

pub mod selinux;
#[cfg(unix)]
pub mod tree;
