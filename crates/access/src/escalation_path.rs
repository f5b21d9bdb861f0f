//! A search backwards from the administrators, for everyone who can become one.

use std::collections::VecDeque;

use clearance_cluster::View;
use clearance_model::{
    rbac::Principal,
    user::{SERVICE_ACCOUNTS, User},
};
use foldhash::{HashMap, HashSet};

use super::{
    escalation_method::{EscalationMethod, MethodOnObject},
    grant_index::GrantIndex,
    tokens::Tokens,
};
use crate::{
    rbac,
    rbac::{Bound, Grant, Permissions},
};

/// The first step of a shortest way.
#[derive(Clone, Copy, Debug)]
pub struct Hop<'c> {
    pub means: EscalationMethod,
    pub grant: Grant<'c>,
    pub becomes: Option<Principal<'c>>,
    /// How many hops follow.
    pub further: usize,
}

struct PathSearch<'c> {
    view: View<'c>,
    hops: HashMap<Principal<'c>, Hop<'c>>,
    /// The principals whose borrowers have not been looked for yet.
    pending: VecDeque<Principal<'c>>,
    /// A holder, a scope and a means of which it lacks some part.
    unusable: HashSet<(Principal<'c>, &'c str, EscalationMethod)>,
}

/// With `tokens` every means counts, and without them only the levers.
pub fn search<'c>(view: View<'c>, tokens: Option<&Tokens<'c>>) -> HashMap<Principal<'c>, Hop<'c>> {
    let (mut direct, mut borrowing) = (Vec::new(), HashMap::<(&str, MethodOnObject<'c>), Vec<Grant<'c>>>::default());
    let mut grant_index = GrantIndex::new(view, |rule| {
        if tokens.is_some() { EscalationMethod::all_in(view, rule) } else { EscalationMethod::levers_in(rule) }
    });
    for bound in rbac::bindings(view).flat_map(Bound::all_of) {
        let scope = bound.binding.namespace();
        for (handle, grant) in grant_index.of(bound) {
            if !handle.0.is_direct() {
                borrowing.entry((scope, handle)).or_default().push(grant);
            } else if scope.is_empty() {
                direct.push((handle.0, grant));
            }
        }
    }
    // Of equally short ways, the first found is kept: the plainest means, and an account that the input defines.
    direct.sort_by_key(|(means, grant)| (*means, rbac::is_stock(grant.bound.binding)));
    let mut search =
        PathSearch { view, hops: HashMap::default(), pending: VecDeque::new(), unusable: HashSet::default() };
    direct.into_iter().for_each(|(means, grant)| search.offer(Hop { means, grant, becomes: None, further: 0 }));
    while let Some(reached) = search.pending.pop_front() {
        let (handles, further) =
            (EscalationMethod::leading_to(view, reached, tokens), search.hops[&reached].further + 1);
        for (scope, handle) in itertools::iproduct!([reached.parts().1, ""], handles) {
            for grant in borrowing.remove(&(scope, handle)).unwrap_or_default() {
                search.offer(Hop { means: handle.0, grant, becomes: Some(reached), further });
            }
        }
    }
    search.hops
}

impl<'c> PathSearch<'c> {
    fn offer(&mut self, hop: Hop<'c>) {
        let (view, holder, scope) = (self.view, hop.grant.bound.principal, hop.grant.namespace());
        if self.hops.contains_key(&holder) || self.unusable.contains(&(holder, scope, hop.means)) {
            return;
        }
        let held = || match holder {
            Principal::ServiceAccount { namespace, name } => {
                Permissions::of(view, &User::signed_in_account(namespace, name), scope)
            }
            _ => Permissions::of_principals(view, [holder], scope),
        };
        if !hop.means.is_usable(held) {
            self.unusable.insert((holder, scope, hop.means));
            return;
        }
        self.add(holder, hop);
        // Every namespace has this member of its group.
        if let Principal::Group(group) = holder
            && let Some(namespace) = group.strip_prefix(SERVICE_ACCOUNTS).and_then(|rest| rest.strip_prefix(':'))
        {
            self.add(Principal::ServiceAccount { namespace, name: "default" }, hop);
        }
    }

    fn add(&mut self, principal: Principal<'c>, hop: Hop<'c>) {
        self.hops.entry(principal).or_insert_with(|| {
            self.pending.push_back(principal);
            hop
        });
    }
}
