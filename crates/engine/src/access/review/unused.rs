//! What could go without anyone missing it.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::Serialize;

use super::Scope;
use crate::{
    Text,
    access::{
        platform::{is_of_platform, is_platform_grant, is_platform_namespace},
        tokens::{Tokens, title},
    },
    cluster::View,
    gates::rbac::{self, Bound, Permissions},
    model::{
        Object,
        rbac::{Binding, PolicyRule, Principal},
        right::{Right, summary},
        usage::{Names, Usage, Use, is_unlogged},
        user::User,
    },
    route,
    route::Place,
};

/// How many resources a message names.
const NAMED: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Waste {
    UnboundRole,
    MissingRole,
    MissingAccount,
    NoSubjects,
    NeedlessToken,
    UnusedBinding,
    UnusedRights,
}

impl std::fmt::Display for Waste {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug)]
pub struct Unused<'c> {
    pub waste: Waste,
    pub kind: &'c str,
    pub namespace: &'c str,
    pub name: &'c str,
    /// The one subject of a binding that it is about.
    pub subject: Option<Principal<'c>>,
    pub message: String,
    pub place: Place,
    /// The part of a role that the subject has not used.
    pub rules: Vec<PolicyRule>,
}

impl<'c> Unused<'c> {
    fn new<T>(waste: Waste, object: &'c Object<T>, message: String) -> Self {
        let (kind, namespace, name) = (object.kind, object.namespace(), object.name());
        let place = object.place(route!["metadata", "name"]);
        Self { waste, kind, namespace, name, subject: None, message, place, rules: Vec::new() }
    }

    fn of_subject(waste: Waste, bound: Bound<'c>, message: String) -> Self {
        Self { subject: Some(bound.principal), place: bound.place(), ..Self::new(waste, bound.binding, message) }
    }
}

/// `holders` are those whom people have given something.
pub(super) fn all<'c>(
    view: View<'c>,
    scope: &Scope<'_>,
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
            unused.push(Unused::new(Waste::MissingRole, binding, format!("{} {absence}", binding.role_ref)));
        }
        unused.extend(
            Bound::all_of(binding)
                .next()
                .is_none()
                .then(|| Unused::new(Waste::NoSubjects, binding, "it names nobody".into())),
        );
        let is_missing = |bound: &Bound<'_>| {
            let Principal::ServiceAccount { namespace, name } = bound.principal else { return false };
            // Roles and bindings are often dumped alone.
            let has_accounts = !view.facts.service_accounts.is_empty() || view.namespace(namespace).is_some();
            has_accounts && name != "default" && view.service_account(namespace, name).is_none()
        };
        let missing = Bound::all_of(binding).filter(|bound| sees(&["ServiceAccount"]) && is_missing(bound));
        let missing = missing.filter(|bound| scope.system || !is_platform_grant(&view, *bound));
        unused.extend(
            missing.map(|bound| {
                Unused::of_subject(Waste::MissingAccount, bound, format!("{} {absence}", bound.principal))
            }),
        );
    }
    if let Some(usage) = scope.usage {
        let bounds = rbac::bindings(view).filter(|binding| scope.has(view, binding.origin)).flat_map(Bound::all_of);
        let uses = uses_by_principal(usage);
        let shown = bounds.filter(|bound| scope.system || !is_platform_grant(&view, *bound));
        unused.extend(shown.filter_map(|bound| unused_rights(view, bound, &uses)));
    }
    unused.sort_by_key(|one| (one.waste, one.namespace, one.kind, one.name, one.subject));
    unused
}

fn unbound_roles<'c>(view: View<'c>, scope: &Scope<'_>) -> Vec<Unused<'c>> {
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
    roles.map(|role| Unused::new(Waste::UnboundRole, role, "no binding gives it to anyone".into())).collect()
}

fn needless_tokens<'c>(
    view: View<'c>,
    scope: &Scope<'_>,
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
        Unused { kind, name, ..Unused::new(Waste::NeedlessToken, workload, message) }
    };
    carriers.filter(|(_, workload)| scope.has(view, workload.origin)).map(entry).collect()
}

/// The allowed requests of each principal and its members, by namespace, and all of them under the empty name.
type Uses<'u> = HashMap<(Principal<'u>, &'u str), Vec<&'u Use>>;

fn uses_by_principal(usage: &Usage) -> Uses<'_> {
    let (mut uses, mut seen) = (Uses::default(), HashSet::default());
    for activity in &usage.activities {
        for (principal, one) in
            activity.user.principals().cartesian_product(activity.uses.iter().filter(|one| !one.is_denied))
        {
            let Right { namespace, group, resource, verb, .. } = &one.right;
            for scope in [namespace.as_str(), ""].into_iter().dedup() {
                let is_new =
                    matches!(one.names, Names::Few(_)) || seen.insert((principal, scope, group, resource, verb));
                uses.entry((principal, scope)).or_default().extend(is_new.then_some(one));
            }
        }
    }
    uses
}

fn unused_rights<'c: 'u, 'u>(view: View<'c>, bound: Bound<'c>, uses: &Uses<'u>) -> Option<Unused<'c>> {
    let scope = bound.binding.namespace();
    let uses = uses.get(&(bound.principal, scope)).map_or(&[][..], Vec::as_slice);
    let is_used = |rule: &PolicyRule| {
        uses.iter().any(|Use { right, names, .. }| match names {
            Names::Few(names) => names.iter().any(|name| rule.allows(&right.request().named(name))),
            Names::Many => rule.allows(&right.request().named(rule.resource_names.first().map_or("", Text::as_str))),
            Names::Any => rule.allows(&right.request()),
        })
    };
    let (mut idle, mut rules, mut is_needed) = (BTreeSet::new(), Vec::new(), false);
    for rule in Permissions::through(view, [bound]).all().map(|grant| grant.rule()) {
        let (is_touched, rights) = (is_used(rule), Right::all_in(rule, scope));
        let count = rights.len();
        let is_idle =
            |right: &Right| !(is_unlogged(right) || is_touched && is_used(&PolicyRule::least_for(&right.request())));
        let rights: Vec<_> = rights.into_iter().filter(is_idle).collect();
        is_needed |= rights.len() < count;
        if rights.len() == count {
            rules.push(rule.clone());
        } else {
            let by_target = rights.iter().chunk_by(|right| (&right.group, &right.resource, &right.name));
            rules.extend(by_target.into_iter().filter_map(|(_, mut same)| {
                let mut rule = PolicyRule::least_for(&same.next()?.request());
                rule.verbs.extend(same.map(|right| right.verb.clone()));
                Some(rule)
            }));
        }
        idle.extend(rights);
    }
    let (holder, role) = (bound.principal, &bound.binding.role_ref);
    match (idle.is_empty(), is_needed) {
        (true, _) => None,
        (false, false) => {
            Some(Unused::of_subject(Waste::UnusedBinding, bound, format!("{holder} has used nothing of {role}")))
        }
        (false, true) => {
            let message = format!("of {role}, {holder} has not used {}", summary(&idle, NAMED));
            Some(Unused { rules, ..Unused::of_subject(Waste::UnusedRights, bound, message) })
        }
    }
}
