//! What a stolen kubelet credential reaches.

use std::fmt;

use clearance_cluster::View;
use clearance_model::{Text, access_request::AccessRequest, rbac::Principal, user::User};
use foldhash::HashMap;
use serde::Serialize;

use super::{EscalationRight, PathStep, PathsToAdmin};
use crate::{
    node_authorizer,
    node_authorizer::{Reached, ReferencedKind},
    rbac,
    rbac::{Bound, Permissions},
};

/// How much a service account holds, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum AccountPrivilege {
    Unbound,
    Namespaced,
    ClusterWide,
    ReadsAllSecrets,
    LeadsToAdmin,
    Admin,
}

impl fmt::Display for AccountPrivilege {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unbound => "has no permission of its own",
            Self::Namespaced => "has permissions in single namespaces",
            Self::ClusterWide => "has cluster-wide permissions",
            Self::ReadsAllSecrets => "reads every Secret",
            Self::LeadsToAdmin => "can become cluster-admin",
            Self::Admin => "is cluster-admin",
        })
    }
}

/// A service account whose tokens a node can get.
#[derive(Clone, Debug)]
pub struct ReachedAccount<'c> {
    pub namespace: Text,
    pub name: Text,
    pub strength: AccountPrivilege,
    /// The bindings that give it more than every cluster gives every account.
    pub bindings: Vec<Bound<'c>>,
    /// How many rules those hold, which ranks accounts of one strength.
    pub rules: usize,
    /// Its way to cluster-admin, if it has one.
    pub path: Vec<PathStep<'c>>,
}

/// Everything that the Node authorizer gives one node through its pods.
#[derive(Debug)]
pub struct BlastRadius<'c> {
    pub reached: Vec<Reached<'c>>,
    /// The strongest first.
    pub accounts: Vec<ReachedAccount<'c>>,
}

impl<'c> BlastRadius<'c> {
    /// What the kubelet of `node` reaches.
    pub fn of(view: View<'c>, node: &str) -> Self {
        let reached = node_authorizer::reach(view, node);
        let own = rbac::bindings(view).flat_map(Bound::all_of);
        let mut bound: HashMap<String, Vec<Bound<'c>>> = HashMap::default();
        for one in own.filter(|one| !(rbac::is_stock(one.binding) && matches!(one.principal, Principal::Group(_)))) {
            bound.entry(one.principal.to_string()).or_default().push(one);
        }
        let paths = PathsToAdmin::new(view);
        let accounts = reached.iter().filter(|object| object.kind == ReferencedKind::ServiceAccount).map(|object| {
            let user = User::signed_in_account(&object.namespace, &object.name);
            let bindings: Vec<_> =
                user.principals().filter_map(|one| bound.get(&one.to_string())).flatten().copied().collect();
            let rank = |path: &Vec<PathStep<'_>>| (path[0].escalation_right != EscalationRight::Everything, path.len());
            let ways = bindings.iter().map(|one| paths.path(one.principal).copied().collect::<Vec<_>>());
            let path = ways.filter(|path| !path.is_empty()).min_by_key(rank).unwrap_or_default();
            let held = Permissions::through(view, bindings.iter().copied());
            let (strength, rules) = (strength(&held, &path), held.all().count());
            ReachedAccount {
                namespace: object.namespace.clone(),
                name: object.name.clone(),
                strength,
                bindings,
                rules,
                path,
            }
        });
        let mut accounts: Vec<_> = accounts.collect();
        accounts.sort_by_key(|account| std::cmp::Reverse((account.strength, account.rules)));
        Self { reached, accounts }
    }
}

fn strength(held: &Permissions<'_>, path: &[PathStep<'_>]) -> AccountPrivilege {
    let of_rule = |grant: rbac::Grant<'_>| match grant.namespace() {
        "" if ["get", "list", "watch", "patch"]
            .iter()
            .any(|verb| grant.rule().allows(&AccessRequest::new(verb, "", "secrets"))) =>
        {
            AccountPrivilege::ReadsAllSecrets
        }
        "" => AccountPrivilege::ClusterWide,
        _ => AccountPrivilege::Namespaced,
    };
    match path.first() {
        Some(step) if step.escalation_right == EscalationRight::Everything => AccountPrivilege::Admin,
        Some(_) => AccountPrivilege::LeadsToAdmin,
        None => held.all().map(of_rule).max().unwrap_or(AccountPrivilege::Unbound),
    }
}
