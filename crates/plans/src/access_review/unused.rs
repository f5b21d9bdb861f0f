//! What could go without anyone missing it.

use std::sync::Arc;

use clearance_access::{
    platform::{is_of_platform, is_platform_grant, is_platform_namespace},
    rbac,
    rbac::Bound,
    tokens::{Tokens, title},
};
use clearance_cluster::View;
use clearance_model::{
    Object,
    rbac::{Binding, PolicyRule, Principal},
    route,
    route::Place,
    user::User,
};
use foldhash::HashSet;
use itertools::Itertools;
use serde::Serialize;

use super::{
    ReviewScope,
    unused_rights::{UnusedPart, UnusedRights},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnusedReason {
    UnboundRole,
    MissingRole,
    MissingAccount,
    NoSubjects,
    NeedlessToken,
    UnusedBinding,
    UnusedRights,
}

impl std::fmt::Display for UnusedReason {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug)]
pub struct Unused<'c> {
    pub waste: UnusedReason,
    pub kind: &'c str,
    pub namespace: &'c str,
    pub name: &'c str,
    /// The one subject of a binding that it is about.
    pub subject: Option<Principal<'c>>,
    pub message: String,
    pub place: Place,
    /// The part of a role that the subject has not used.
    pub rules: Arc<[PolicyRule]>,
}

impl<'c> Unused<'c> {
    fn new<T>(waste: UnusedReason, object: &'c Object<T>, message: String) -> Self {
        let (kind, namespace, name) = (object.kind, object.namespace(), object.name());
        let place = object.place(route!["metadata", "name"]);
        Self { waste, kind, namespace, name, subject: None, message, place, rules: Arc::default() }
    }

    fn of_subject(waste: UnusedReason, bound: Bound<'c>, message: String) -> Self {
        Self { subject: Some(bound.principal), place: bound.place(), ..Self::new(waste, bound.binding, message) }
    }
}

/// `holders` are those whom people have given something.
pub(super) fn all<'c>(
    view: View<'c>,
    scope: &ReviewScope<'_>,
    tokens: &Tokens<'c>,
    holders: &HashSet<Principal<'c>>,
) -> Vec<Unused<'c>> {
    let sees = |kinds: &[&str]| view.forbidden(kinds, "").is_none();
    let is_shown =
        |binding: &&Object<Binding>| scope.has(view, binding.origin) && (scope.system || !is_of_platform(binding));
    let bindings: Vec<_> = rbac::bindings(view).filter(is_shown).collect();
    let mut unused = Vec::new();
    if sees(&["RoleBinding", "ClusterRoleBinding"]) {
        unused.extend(unbound_roles(view, scope));
        unused.extend(needless_tokens(view, scope, tokens, holders));
    }
    let absence = if rbac::is_whole(&view) { "does not exist" } else { "is not in the input" };
    for &binding in &bindings {
        if sees(&["Role", "ClusterRole"]) && rbac::role(view, binding.namespace(), &binding.role_ref).is_none() {
            unused.push(Unused::new(UnusedReason::MissingRole, binding, format!("{} {absence}", binding.role_ref)));
        }
        unused.extend(
            Bound::all_of(binding)
                .next()
                .is_none()
                .then(|| Unused::new(UnusedReason::NoSubjects, binding, "it names nobody".into())),
        );
        let is_missing = |bound: &Bound<'_>| {
            let Principal::ServiceAccount { namespace, name } = bound.principal else { return false };
            // Roles and bindings are often dumped alone.
            let has_accounts = !view.facts.service_accounts.is_empty() || view.namespace(namespace).is_some();
            let is_unseen = is_platform_namespace(namespace) && !rbac::is_whole(&view);
            has_accounts && !is_unseen && name != "default" && view.service_account(namespace, name).is_none()
        };
        let missing = Bound::all_of(binding).filter(|bound| sees(&["ServiceAccount"]) && is_missing(bound));
        let missing = missing.filter(|bound| scope.system || !is_platform_grant(&view, *bound));
        unused.extend(missing.map(|bound| {
            Unused::of_subject(UnusedReason::MissingAccount, bound, format!("{} {absence}", bound.principal))
        }));
    }
    if let Some(usage) = scope.usage {
        let bounds = rbac::bindings(view).filter(|binding| scope.has(view, binding.origin)).flat_map(Bound::all_of);
        let mut idleness = UnusedRights::new(view, usage);
        let shown = bounds.filter(|bound| scope.system || !is_platform_grant(&view, *bound));
        unused.extend(shown.filter_map(|bound| Some(unused_rights(bound, idleness.of(bound)?))));
    }
    unused.sort_by_key(|one| (one.waste, one.namespace, one.kind, one.name, one.subject));
    unused
}

fn unbound_roles<'c>(view: View<'c>, scope: &ReviewScope<'_>) -> Vec<Unused<'c>> {
    let named = rbac::bindings(view).filter_map(|binding| rbac::role(view, binding.namespace(), &binding.role_ref));
    let bound: HashSet<_> = named.map(|role| (role.namespace(), role.name())).collect();
    let (facts, sums) = (&view.cluster.facts, rbac::aggregators(&view).collect_vec());
    let roles = facts.cluster_roles.iter(None).chain(facts.roles.iter(None)).filter(|role| {
        let is_summed = || role.namespace().is_empty() && sums.iter().any(|sum| rbac::selects(sum, role));
        let is_platforms = is_of_platform(role) || rbac::is_shipped_role(&view, role);
        scope.has(view, role.origin)
            && (scope.system || !is_platforms)
            && !bound.contains(&(role.namespace(), role.name()))
            && !is_summed()
    });
    roles.map(|role| Unused::new(UnusedReason::UnboundRole, role, "no binding gives it to anyone".into())).collect()
}

fn needless_tokens<'c>(
    view: View<'c>,
    scope: &ReviewScope<'_>,
    tokens: &Tokens<'c>,
    holders: &HashSet<Principal<'c>>,
) -> Vec<Unused<'c>> {
    let idle = tokens.carriers.keys().filter(|account| {
        let (_, namespace, name) = account.parts();
        let is_shown = scope.system || !is_platform_namespace(namespace);
        is_shown && !User::signed_in_account(namespace, name).principals().any(|one| holders.contains(&one))
    });
    let carriers =
        idle.flat_map(|account| tokens.topmost(*account).into_iter().map(move |workload| (account, workload)));
    let entry = |(account, workload): (&Principal<'c>, &'c Object<_>)| {
        let message =
            format!("it mounts the token of {account}, which has no rights: set `automountServiceAccountToken: false`");
        let (kind, name) = title(workload);
        Unused { kind, name, ..Unused::new(UnusedReason::NeedlessToken, workload, message) }
    };
    carriers.filter(|(_, workload)| scope.has(view, workload.origin)).map(entry).collect()
}

fn unused_rights<'c>(bound: Bound<'c>, idle: UnusedPart) -> Unused<'c> {
    let (holder, role) = (bound.principal, &bound.binding.role_ref);
    match idle {
        UnusedPart::All => {
            Unused::of_subject(UnusedReason::UnusedBinding, bound, format!("{holder} has used no permission of {role}"))
        }
        UnusedPart::Part(summary, rules) => {
            let message = format!("of {role}, {holder} has not used {summary}");
            Unused { rules, ..Unused::of_subject(UnusedReason::UnusedRights, bound, message) }
        }
    }
}
