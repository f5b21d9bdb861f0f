//! Who may use each policy, and where.

use std::collections::{BTreeMap, BTreeSet};

use clearance_access::{rbac, rbac::Grant};
use clearance_cluster::View;
use clearance_model::{access_request::AccessRequest, security_policy::PolicyKind};

/// The grants of the policy with this name, by the namespace in which they hold; the empty one is everywhere.
pub(super) fn grants<'c>(view: View<'c>, policy: &str) -> BTreeMap<&'c str, Vec<Grant<'c>>> {
    let mut by_scope: BTreeMap<_, Vec<_>> = BTreeMap::new();
    let mut seen = BTreeSet::new();
    for (binding, group) in itertools::iproduct!(rbac::bindings(view), PolicyKind::Psp.groups()) {
        let request = AccessRequest { group, ..PolicyKind::Psp.use_request() }.named(policy);
        for grant in rbac::grants_of(view, binding, &request) {
            if seen.insert((grant.namespace(), grant.bound.principal)) {
                by_scope.entry(grant.namespace()).or_default().push(grant);
            }
        }
    }
    by_scope
}
