//! Volume ownership on real trees, SELinux audit logs and SELinux modules.
