//! The orders in which policies are tried and recommended.

use std::sync::OnceLock;

use clearance_cluster::{Table, View};
use clearance_model::{
    Object,
    security_policy::{PolicyKind, SecurityPolicy},
};

/// Every definition of a cluster's policies in each order, sorted on first use.
#[derive(Debug, Default)]
pub(super) struct SortedPolicies([OnceLock<Sorted>; 2]);

/// Positions in a table's definitions.
#[derive(Debug)]
struct Sorted {
    tried: Vec<usize>,
    narrowest_first: Vec<usize>,
    /// Some policy is defined twice or in an alternative, so the file that asks decides which definition counts.
    has_namesakes: bool,
}

impl Sorted {
    fn new(table: &Table<SecurityPolicy>, policy_kind: PolicyKind) -> Self {
        // Definitions come by name, which these stable sorts keep among equals.
        let all = table.definitions();
        let mut tried: Vec<_> = (0..all.len()).collect();
        let mut narrowest_first = tried.clone();
        if policy_kind == PolicyKind::Scc {
            tried.sort_by_cached_key(|at| (-i64::from(all[*at].priority), all[*at].permissiveness()));
        }
        narrowest_first.retain(|at| all[*at].defect.is_none());
        narrowest_first.sort_by_cached_key(|at| all[*at].permissiveness());
        Self { tried, narrowest_first, has_namesakes: table.has_alternatives() || table.iter(None).count() < all.len() }
    }
}

fn in_order(view: View<'_>, policy_kind: PolicyKind, order: fn(&Sorted) -> &[usize]) -> Vec<&Object<SecurityPolicy>> {
    let cluster = view.cluster;
    let table = if policy_kind == PolicyKind::Scc { &cluster.facts.sccs } else { &cluster.facts.psps };
    let sorted = cluster.derived::<super::SccCache>().orders.0[policy_kind as usize]
        .get_or_init(|| Sorted::new(table, policy_kind));
    let mut policies: Vec<_> = order(sorted).iter().map(|at| &table.definitions()[*at]).collect();
    if sorted.has_namesakes {
        policies.retain(|one| table.get(view.source, "", one.name()).is_some_and(|winner| std::ptr::eq(winner, *one)));
    }
    policies
}

/// Every policy, in the order in which the plugin tries them.
pub fn ordered(view: View<'_>, policy_kind: PolicyKind) -> Vec<&Object<SecurityPolicy>> {
    in_order(view, policy_kind, |sorted| &sorted.tried)
}

/// Every sound policy, from the one that allows least. One that another chart or overlay brings is for its own pods.
pub fn narrowest_first(view: View<'_>, policy_kind: PolicyKind) -> Vec<&Object<SecurityPolicy>> {
    let mut policies = in_order(view, policy_kind, |sorted| &sorted.narrowest_first);
    policies.retain(|policy| !view.is_foreign(policy.origin));
    policies
}
