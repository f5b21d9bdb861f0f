//! The SCCs that a product brings for its own pods, which are no advice for anyone else.

use clearance_access::{
    rbac,
    rbac::{Bound, RuleFilter},
};
use clearance_cluster::{Cluster, View};
use clearance_model::{
    Object, Text,
    data::openshift::default_scc,
    rbac::Principal,
    security_policy::{PolicyKind, SecurityPolicy},
};
use foldhash::HashMap;

use super::access::gives_use;

/// For each SCC that is given by name, the namespace of all the accounts that hold it. `None` if it has other holders.
pub(super) type SccNamespaces = HashMap<Text, Option<Text>>;

/// Whether `policy` is written elsewhere, and only the accounts of one namespace other than `namespace` hold it.
pub(super) fn is_of_another(view: View<'_>, policy: &Object<SecurityPolicy>, namespace: &str) -> bool {
    let is_custom = view.settings.openshift().is_some_and(|release| default_scc(release, policy.name()).is_none());
    if !is_custom || policy.policy_kind != PolicyKind::Scc || view.source == Some(policy.origin.source) {
        return false;
    }
    let owners = view.derived::<super::SccCache>().owners.get_or_init(|| owners(&view));
    owners.get(policy.name()).and_then(Option::as_deref).is_some_and(|owner| owner != namespace)
}

fn owners(cluster: &Cluster) -> SccNamespaces {
    let mut owners = SccNamespaces::default();
    let mut hold = |scc: &str, holder: Principal<'_>| {
        let namespace = match holder {
            Principal::ServiceAccount { namespace, .. } => Some(namespace),
            Principal::Group(group) => group.strip_prefix("system:serviceaccounts:"),
            Principal::User(_) => None,
        };
        let known = owners.entry(scc.into()).or_insert(namespace.map(Text::from));
        known.take_if(|known| Some(known.as_str()) != namespace);
    };
    for scc in cluster.facts.sccs.definitions() {
        let groups = scc.groups.iter().map(|group| Principal::Group(group));
        scc.users.iter().map(|user| Principal::user(user)).chain(groups).for_each(|holder| hold(scc.name(), holder));
    }
    let mut rule_filter = RuleFilter::new(|rule| gives_use(rule, PolicyKind::Scc));
    for bound in rbac::bindings(cluster.view()).flat_map(Bound::all_of) {
        for grant in rule_filter.grants(cluster.view_from(bound.binding), bound) {
            grant.rule().resource_names.iter().for_each(|scc| hold(scc, bound.principal));
        }
    }
    owners
}
