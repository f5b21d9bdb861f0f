//! Questions to the node's policy.

use super::SelinuxSettings;
use crate::{Text, data::selinux as tables};

/// The domain of an ordinary container.
pub const CONTAINER: &str = "container_t";
/// The domain of a container that SELinux does not confine.
pub const UNCONFINED: &str = "spc_t";
/// The target that stands for the asking domain itself.
pub const SELF: &str = "self";

/// Permissions on one class of one type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SelinuxAccess {
    /// A type, or [`SELF`].
    pub target: Text,
    pub class: Text,
    pub permissions: Vec<Text>,
}

impl SelinuxAccess {
    /// `permissions` are separated by spaces.
    pub fn new(target: &str, class: &str, permissions: &str) -> Self {
        Self {
            target: target.into(),
            class: class.into(),
            permissions: permissions.split(' ').map(Text::from).collect(),
        }
    }

    /// Whether `domain` has this access if the booleans that `is_on` accepts are on. `None` if that is not known.
    pub fn is_granted(&self, domain: &str, is_on: impl Fn(&'static str) -> bool) -> Option<bool> {
        if domain == UNCONFINED {
            return Some(true);
        }
        let mut grants = tables::grants(domain, &self.target, &self.class)?;
        grants.retain(|grant| grant.boolean.is_none_or(&is_on));
        Some(self.permissions.iter().all(|permission| grants.iter().any(|grant| grant.has(permission))))
    }

    /// Adds the permissions that programs use along with these: whoever reads a file also looks at its size.
    #[must_use]
    pub fn for_everyday_use(mut self) -> Self {
        let writes = self.permissions.iter().any(|permission| permission == "write");
        let companions = match (self.class.as_str(), writes) {
            ("dir", true) => "create getattr remove_name rmdir search",
            ("file", true) => "append getattr ioctl lock rename setattr unlink",
            ("chr_file" | "blk_file", true) => "append getattr ioctl lock",
            ("dir" | "file" | "chr_file" | "blk_file", false) => "getattr ioctl lock",
            ("sock_file", _) => "getattr",
            _ => return self,
        };
        self.permissions.extend(companions.split(' ').map(Text::from));
        self
    }

    /// The booleans that give `domain` some of this access.
    pub fn booleans(&self, domain: &str) -> impl Iterator<Item = &'static str> {
        let grants = tables::grants(domain, &self.target, &self.class).into_iter().flatten();
        grants.filter(|grant| self.permissions.iter().any(|permission| grant.has(permission))).filter_map(|g| g.boolean)
    }
}

impl SelinuxSettings {
    /// Whether a boolean is on.
    pub fn is_on(&self, boolean: &str) -> bool {
        self.booleans.get(boolean).copied().or_else(|| tables::boolean_default(boolean)).unwrap_or(false)
    }

    /// Whether `domain` has all of `accesses`. `None` if the tables lack the domain or a type.
    pub fn allows<'a>(&self, domain: &str, accesses: impl IntoIterator<Item = &'a SelinuxAccess>) -> Option<bool> {
        let mut answer = Some(true);
        for access in accesses {
            match access.is_granted(domain, |boolean| self.is_on(boolean)) {
                Some(false) => return Some(false),
                Some(true) => {}
                None => answer = None,
            }
        }
        answer
    }
}
