//! The least change that gives a container the access it lacks.

use std::fmt;

use itertools::Itertools;

use super::{
    SelinuxSettings,
    policy::{CONTAINER, SelinuxAccess},
};
use crate::data::selinux as tables;

/// The confined types that container-selinux ships for special jobs, the least powerful first.
pub const CONFINED_TYPES: [&str; 5] = [
    "container_logreader_t",
    "container_logwriter_t",
    "container_device_t",
    "container_device_plugin_t",
    "container_device_plugin_init_t",
];

/// A cure, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    MatchLevel,
    Relabel,
    UseType(&'static str),
    Boolean(&'static str),
    CustomModule,
}

impl fmt::Display for Remedy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MatchLevel => f.write_str("match-level"),
            Self::Relabel => f.write_str("relabel"),
            Self::UseType(name) => write!(f, "use-type:{name}"),
            Self::Boolean(name) => write!(f, "boolean:{name}"),
            Self::CustomModule => f.write_str("custom-module"),
        }
    }
}

/// What stands between a container and an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// Nothing, but a cure must not take the access away.
    None,
    /// The type is allowed, and the categories differ.
    Level,
    /// The workload's own data lacks a container's label.
    Label,
    /// The policy.
    Policy,
}

/// An access that a container needs.
#[derive(Clone, Debug)]
pub struct NeededAccess<'a> {
    pub domain: &'a str,
    pub access: SelinuxAccess,
    pub obstacle: Obstacle,
}

/// Whether files have this type only because nobody labelled them.
pub fn is_generic(label: &str) -> bool {
    matches!(label, "unlabeled_t" | "default_t" | "mnt_t" | "file_t")
}

impl SelinuxSettings {
    /// The least remedy that covers all of `needs`, or `None` if nothing is in the way.
    ///
    /// No change of policy overcomes a level, so a need of that kind asks for [`Remedy::MatchLevel`] as well.
    pub fn remedy(&self, needs: &[NeededAccess<'_>]) -> Option<Remedy> {
        let any = |obstacle| needs.iter().any(|need| need.obstacle == obstacle);
        if !any(Obstacle::Policy) {
            return any(Obstacle::Label)
                .then_some(Remedy::Relabel)
                .or(any(Obstacle::Level).then_some(Remedy::MatchLevel));
        }
        let use_type = self.confined_type(needs).map(Remedy::UseType);
        Some(use_type.or_else(|| self.boolean(needs).map(Remedy::Boolean)).unwrap_or(Remedy::CustomModule))
    }

    fn confined_type(&self, needs: &[NeededAccess<'_>]) -> Option<&'static str> {
        // If the tables allow all that was denied, the node has another policy, and its types may lack it too.
        let mut denied = needs.iter().filter(|need| need.obstacle == Obstacle::Policy);
        if denied.all(|need| need.access.is_granted(stand_in(need.domain), |_| false) == Some(true)) {
            return None;
        }
        let covers = |candidate: &str, need: &NeededAccess<'_>| {
            let is_on = |boolean| self.is_on(boolean) && !is_proven_off(need, boolean);
            need.access.is_granted(candidate, is_on) == Some(true)
        };
        CONFINED_TYPES.into_iter().find(|candidate| needs.iter().all(|need| covers(candidate, need)))
    }

    fn boolean(&self, needs: &[NeededAccess<'_>]) -> Option<&'static str> {
        let denied = || needs.iter().filter(|need| matches!(need.obstacle, Obstacle::Policy | Obstacle::Label));
        let candidates = denied().flat_map(|need| need.access.booleans(stand_in(need.domain))).unique();
        let covering: Vec<_> = candidates
            .filter(|candidate| {
                denied().all(|need| {
                    let is_on = |name| name == *candidate || (self.is_on(name) && !is_proven_off(need, name));
                    need.access.is_granted(stand_in(need.domain), is_on) == Some(true)
                })
            })
            .collect();
        match covering[..] {
            [only] => Some(only),
            _ => covering.into_iter().min_by_key(|name| (tables::boolean_reach(name), *name)),
        }
    }
}

/// A denial shows that a boolean which would have allowed it is off, whatever its default.
fn is_proven_off(need: &NeededAccess<'_>, boolean: &str) -> bool {
    need.obstacle == Obstacle::Policy
        && need.access.is_granted(stand_in(need.domain), |name| name == boolean) == Some(true)
}

/// The domain of a custom module has the attributes of an ordinary container, and so its rules.
pub fn stand_in(domain: &str) -> &str {
    if tables::has_network(domain).is_some() { domain } else { CONTAINER }
}

impl Remedy {
    /// What the user must know before applying it.
    pub fn caveats(self) -> Vec<String> {
        match self {
            Self::MatchLevel => Vec::new(),
            Self::Relabel => vec!["relabel only the workload's own data, never a system directory".into()],
            Self::Boolean(name) => vec![format!("`{name}` applies to every container on the node")],
            Self::CustomModule => vec!["the module adds a domain of its own, and leaves `container_t` as it is".into()],
            Self::UseType(name) => {
                let grant = "a pod may choose this type only at Pod Security's `privileged` level and, on OpenShift, \
                             under an SCC that allows it, such as `hostmount-anyuid-v2`";
                let offline = tables::has_network(name) == Some(false);
                let network = offline.then(|| format!("`{name}` has no network access"));
                [grant.into()].into_iter().chain(network).collect()
            }
        }
    }
}
