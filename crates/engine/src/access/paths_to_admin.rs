//! Who can become cluster-admin, and by which steps.

use std::{collections::VecDeque, fmt};

use foldhash::HashMap;

use super::Lever;
use crate::{
    cluster::View,
    gates::rbac::{self, Grant, Permissions},
    model::{
        Object,
        rbac::{Binding, Principal},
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
        for binding in rbac::bindings(view) {
            for step in levers(view, binding) {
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

/// Each lever that each subject of `binding` gets.
fn levers<'c>(view: View<'c>, binding: &'c Object<Binding>) -> Vec<Step<'c>> {
    let Some(first) = rbac::Bound::all_of(binding).next() else { return Vec::new() };
    let direct = if binding.namespace().is_empty() { &Lever::DIRECT[..] } else { &[] };
    let mut steps = Vec::new();
    for grant in Permissions::through(view, [first]).all() {
        let any_account = grant.rule().resource_names.first().map_or("", |name| name);
        for &lever in direct.iter().chain(&Lever::BORROWING).filter(|lever| lever.is_in(grant.rule(), any_account)) {
            steps.extend(rbac::Bound::all_of(binding).map(|bound| Step {
                lever,
                grant: Grant { bound, ..grant },
                becomes: None,
            }));
        }
    }
    steps
}
