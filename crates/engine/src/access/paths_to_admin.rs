//! Who can become cluster-admin, and by which steps.

use std::{collections::VecDeque, fmt};

use foldhash::HashMap;

use super::Lever;
use crate::{
    cluster::View,
    gates::rbac::{self, Bound, Grant, Permissions, Sieve},
    model::{
        rbac::{PolicyRule, Principal},
        user::SERVICE_ACCOUNTS,
    },
};

/// One step of a path.
#[derive(Clone, Copy, Debug)]
pub struct Step<'c> {
    pub lever: Lever,
    pub grant: Grant<'c>,
    /// The service account that the step borrows.
    pub becomes: Option<Principal<'c>>,
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let action = match self.lever {
            Lever::Everything => "may do everything",
            Lever::Escalate => "may `escalate` and rewrite any ClusterRole, its own included",
            Lever::Bind => "may `bind` cluster-admin to itself",
            Lever::ImpersonateAnyone => "may `impersonate` an administrator",
            Lever::NodeProxy => "may use `nodes/proxy` to run commands in any pod, the control plane's included",
            Lever::ImpersonateAccount => "may `impersonate`",
            Lever::CreateToken => "may create a token for",
            Lever::CreateWorkload => "may create a workload that runs as",
        };
        write!(f, "{} {action}", self.grant.bound.principal)?;
        self.becomes.iter().try_for_each(|account| write!(f, " {account}"))
    }
}

/// For everyone who is or can become cluster-admin, the first step of a shortest way there.
#[derive(Debug, Default)]
pub struct PathsToAdmin<'c> {
    steps: HashMap<Principal<'c>, Step<'c>>,
    /// The principals whose borrowers have not been looked for yet.
    pending: VecDeque<Principal<'c>>,
}

impl<'c> PathsToAdmin<'c> {
    /// Searches backwards from the administrators.
    pub fn new(view: View<'c>) -> Self {
        let (mut direct, mut borrowing) = (Vec::new(), HashMap::<&str, Vec<Step<'c>>>::default());
        let mut sieve = Sieve::new(|rule| Lever::DIRECT.iter().chain(&Lever::BORROWING).any(|lever| has(rule, *lever)));
        for binding in rbac::bindings(view) {
            let Some(first) = Bound::all_of(binding).next() else { continue };
            for step in sieve.grants(view, first).into_iter().flat_map(levers) {
                if Lever::DIRECT.contains(&step.lever) {
                    direct.push(step);
                } else {
                    borrowing.entry(binding.namespace()).or_default().push(step);
                }
            }
        }
        // Of equally short paths, the first found is kept: the plainest lever, and an account that the input defines.
        direct.sort_by_key(|step| (step.lever, rbac::is_stock(step.grant.bound.binding)));
        borrowing.values_mut().for_each(|steps| steps.sort_by_key(|step| step.lever));
        let mut paths = Self::default();
        for step in direct {
            let principal = step.grant.bound.principal;
            if !paths.steps.contains_key(&principal)
                && step.lever.is_usable(&Permissions::of_principals(view, [principal], ""))
            {
                paths.add(principal, step);
            }
        }
        while let Some(account) = paths.pending.pop_front() {
            paths.lend(account, &mut borrowing);
        }
        paths
    }

    /// Adds everyone who can become `account`.
    fn lend(&mut self, account: Principal<'c>, borrowing: &mut HashMap<&str, Vec<Step<'c>>>) {
        let (_, namespace, name) = account.parts();
        for scope in [namespace, ""] {
            let Some(steps) = borrowing.get_mut(scope) else { continue };
            steps.retain(|step| {
                let applies = step.lever.is_in(step.grant.rule(), name);
                if applies {
                    self.add(step.grant.bound.principal, Step { becomes: Some(account), ..*step });
                }
                !applies
            });
        }
    }

    fn add(&mut self, principal: Principal<'c>, step: Step<'c>) {
        if self.steps.contains_key(&principal) {
            return;
        }
        self.steps.insert(principal, step);
        match principal {
            Principal::ServiceAccount { .. } => self.pending.push_back(principal),
            // Every namespace has this member of its group.
            Principal::Group(group) => {
                if let Some(namespace) = group.strip_prefix(SERVICE_ACCOUNTS).and_then(|rest| rest.strip_prefix(':')) {
                    self.add(Principal::ServiceAccount { namespace, name: "default" }, step);
                }
            }
            Principal::User(_) => {}
        }
    }

    /// The steps by which `principal` comes to hold everything. Empty if it cannot.
    pub fn path(&self, principal: Principal<'c>) -> impl Iterator<Item = &Step<'c>> {
        std::iter::successors(self.steps.get(&principal), |step| self.steps.get(&step.becomes?))
    }

    /// The first step of every path, in no order.
    pub fn starts(&self) -> impl Iterator<Item = &Step<'c>> {
        self.steps.iter().filter(|(principal, step)| **principal == step.grant.bound.principal).map(|(_, step)| step)
    }
}

fn has(rule: &PolicyRule, lever: Lever) -> bool {
    lever.is_in(rule, rule.resource_names.first().map_or("", |any_account| any_account))
}

/// Each lever that the rule of `grant` gives to each subject of its binding.
fn levers(grant: Grant<'_>) -> impl Iterator<Item = Step<'_>> {
    let binding = grant.bound.binding;
    let direct = if binding.namespace().is_empty() { &Lever::DIRECT[..] } else { &[] };
    let held = direct.iter().chain(&Lever::BORROWING).filter(move |lever| has(grant.rule(), **lever));
    held.flat_map(move |&lever| {
        Bound::all_of(binding).map(move |bound| Step { lever, grant: Grant { bound, ..grant }, becomes: None })
    })
}
