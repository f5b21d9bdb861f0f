//! A policy module that adds one container domain, and widens no other.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    str::FromStr,
};

use clearance_model::{
    Text,
    selinux::{SELF, SelinuxAccess},
};
use itertools::Itertools;

use super::log::is_identifier;

/// The attributes through which container-selinux gives an ordinary container its access.
const ATTRIBUTES: [&str; 11] = [
    "domain",
    "container_domain",
    "container_net_domain",
    "sandbox_net_domain",
    "svirt_sandbox_domain",
    "mcs_constrained_type",
    "corenet_unconfined_type",
    "corenet_unlabeled_type",
    "kernel_system_state_reader",
    "process_user_target",
    "syslog_client_type",
];

/// What every program expects, and container-selinux gives to each of its domains by name.
const COMMON_RULES: [&str; 3] = [
    "proc_type (file (getattr open read))",
    "self (icmp_socket (bind connect create getattr getopt read setopt write))",
    "self (netlink_route_socket (bind create getattr getopt nlmsg_read read setopt write))",
];

/// Why no module can be written.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModuleError {
    #[error("a module's name is up to 50 lower-case letters, digits and inner dashes, and starts with a letter")]
    Name,
    #[error("a module called `container` would replace the node's container policy")]
    Reserved,
    #[error("{0:?} is not an SELinux identifier")]
    Identifier(Text),
}

/// A name that suits both a CIL block and a Kubernetes object.
#[derive(Clone, Debug)]
pub struct ModuleName(String);

impl FromStr for ModuleName {
    type Err = ModuleError;

    fn from_str(name: &str) -> Result<Self, ModuleError> {
        let is_label = name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-')) && !name.ends_with('-');
        match name {
            "container" => Err(ModuleError::Reserved),
            _ if is_label && is_identifier(name) && name.len() <= 50 => Ok(Self(name.into())),
            _ => Err(ModuleError::Name),
        }
    }
}

impl fmt::Display for ModuleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A new domain, and what it may do beyond an ordinary container. It displays as CIL.
#[derive(Clone, Debug)]
pub struct Module {
    pub name: ModuleName,
    /// Permissions by target and class.
    pub(super) rules: BTreeMap<Text, BTreeMap<Text, BTreeSet<Text>>>,
}

impl Module {
    /// A module that allows `accesses`.
    pub fn new(name: ModuleName, accesses: impl IntoIterator<Item = SelinuxAccess>) -> Result<Self, ModuleError> {
        let mut module = Self { name, rules: BTreeMap::new() };
        for SelinuxAccess { target, class, permissions } in accesses {
            if let Some(bad) = permissions.iter().chain([&target, &class]).find(|name| !is_identifier(name)) {
                return Err(ModuleError::Identifier(bad.clone()));
            }
            module.rules.entry(target).or_default().entry(class).or_default().extend(permissions);
        }
        Ok(module)
    }

    /// The value for `seLinuxOptions.type`.
    pub fn domain(&self) -> String {
        format!("{}.process", self.name)
    }
}

impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "; Install with `semodule -i {}.cil`, and set `seLinuxOptions.type: {}`.",
            self.name,
            self.domain()
        )?;
        writeln!(f, "(block {}\n  (type process)\n  (roletype system_r process)", self.name)?;
        for attribute in ATTRIBUTES {
            writeln!(f, "  (typeattributeset {attribute} (process))")?;
        }
        for rule in COMMON_RULES {
            writeln!(f, "  (allow process {rule})")?;
        }
        for (target, classes) in &self.rules {
            let target = if target == SELF { "process" } else { target };
            for (class, permissions) in classes {
                writeln!(f, "  (allow process {target} ({class} ({})))", permissions.iter().format(" "))?;
            }
        }
        writeln!(f, ")")
    }
}
