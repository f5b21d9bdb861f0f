//! Who can become cluster-admin by escalating rights alone, and by which steps.

use std::fmt;

use clearance_cluster::View;
use clearance_model::rbac::Principal;
use foldhash::HashMap;

use super::{EscalationRight, escalation_method::EscalationMethod, escalation_path, escalation_path::Hop};
use crate::rbac::Grant;

/// One step of a path.
#[derive(Clone, Copy, Debug)]
pub struct PathStep<'c> {
    pub escalation_right: EscalationRight,
    pub grant: Grant<'c>,
    /// The service account that the step borrows.
    pub becomes: Option<Principal<'c>>,
}

impl fmt::Display for PathStep<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.grant.bound.principal, EscalationMethod::Right(self.escalation_right).words())?;
        self.becomes.iter().try_for_each(|account| write!(f, " {account}"))
    }
}

/// For everyone who is or can become cluster-admin, the first step of a shortest way there.
#[derive(Debug, Default)]
pub struct PathsToAdmin<'c> {
    steps: HashMap<Principal<'c>, PathStep<'c>>,
}

impl<'c> PathsToAdmin<'c> {
    /// Searches backwards from the administrators.
    pub fn new(view: View<'c>) -> Self {
        let step = |(principal, Hop { means, grant, becomes, .. })| match means {
            EscalationMethod::Right(escalation_right) => {
                Some((principal, PathStep { escalation_right, grant, becomes }))
            }
            _ => None,
        };
        Self { steps: escalation_path::search(view, None).into_iter().filter_map(step).collect() }
    }

    /// The steps by which `principal` comes to hold everything. Empty if it cannot.
    pub fn path(&self, principal: Principal<'c>) -> impl Iterator<Item = &PathStep<'c>> {
        std::iter::successors(self.steps.get(&principal), |step| self.steps.get(&step.becomes?))
    }

    /// The first step of every path, in no order.
    pub fn starts(&self) -> impl Iterator<Item = &PathStep<'c>> {
        self.steps.iter().filter(|(principal, step)| **principal == step.grant.bound.principal).map(|(_, step)| step)
    }
}
