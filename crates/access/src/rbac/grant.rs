//! The chain behind a permission: subject, binding, role, rule.

use std::fmt;

use clearance_model::{
    Object,
    rbac::{Binding, PolicyRule, Principal, Role},
    route,
    route::Place,
};

/// One subject of one binding.
#[derive(Clone, Copy, Debug)]
pub struct Bound<'c> {
    pub binding: &'c Object<Binding>,
    /// The position in the binding's `subjects`.
    pub subject: usize,
    pub principal: Principal<'c>,
}

impl<'c> Bound<'c> {
    pub(super) fn new(binding: &'c Object<Binding>, subject: usize) -> Option<Self> {
        Some(Self { binding, subject, principal: binding.subjects.get(subject)?.principal(binding.namespace())? })
    }

    /// Each subject of `binding` that names somebody.
    pub fn all_of(binding: &'c Object<Binding>) -> impl Iterator<Item = Self> {
        (0..binding.subjects.len()).filter_map(move |subject| Self::new(binding, subject))
    }

    /// The subject's entry in the binding.
    pub fn place(&self) -> Place {
        self.binding.place(route!["subjects", self.subject])
    }
}

/// One rule that a principal holds, and why.
#[derive(Clone, Copy, Debug)]
pub struct Grant<'c> {
    pub bound: Bound<'c>,
    /// The role that the binding names.
    pub role: &'c Object<Role>,
    /// The role in which the rule is written: `role`, or one that it aggregates.
    pub source: &'c Object<Role>,
    /// The position in the `rules` of `source`.
    pub position: usize,
}

impl<'c> Grant<'c> {
    /// The rule itself.
    pub fn rule(&self) -> &'c PolicyRule {
        &self.source.body.rules[self.position]
    }

    /// The rule's entry in its role.
    pub fn rule_place(&self) -> Place {
        self.source.place(route!["rules", self.position])
    }

    /// The namespace in which the rule holds; empty if it holds everywhere.
    pub fn namespace(&self) -> &'c str {
        self.bound.binding.namespace()
    }

    /// The reason that the API server gives for allowing a request by this grant.
    pub fn reason(&self) -> String {
        let qualified = |name: &str, namespace: &str| match namespace {
            "" => format!("{name:?}"),
            _ => format!("{:?}", format!("{name}/{namespace}")),
        };
        let Bound { binding, subject, principal } = self.bound;
        let subject = &binding.subjects[subject];
        let home = if subject.kind == "ServiceAccount" { principal.parts().1 } else { "" };
        format!(
            "RBAC: allowed by {} {} of {} {:?} to {} {}",
            binding.kind,
            qualified(binding.name(), binding.namespace()),
            binding.role_ref.kind,
            binding.role_ref.name,
            subject.kind,
            qualified(&subject.name, home),
        )
    }
}

impl fmt::Display for Grant<'_> {
    /// Writes `RoleBinding shop/web gives ClusterRole edit to Group dev`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Bound { binding, principal, .. } = self.bound;
        write!(f, "{} gives {} to {principal}", binding.full_name(), binding.role_ref)
    }
}
