//! The part of a role that no logged request of its holder has needed.

use std::{collections::BTreeSet, sync::Arc};

use clearance_access::{rbac, rbac::Bound};
use clearance_cluster::View;
use clearance_model::{
    Object, Text,
    access_request::AccessRequest,
    address::ByAddress,
    rbac::{PolicyRule, Principal, Role},
    right::{Right, summary},
    usage::{Coverage, Usage, Use, UsedNames, is_unlogged},
};
use foldhash::HashMap;
use itertools::Itertools;

/// How many resources a summary names.
const NAMED: usize = 4;

#[derive(Clone)]
pub(super) enum UnusedPart {
    All,
    /// In a few words, and as rules.
    Part(String, Arc<[PolicyRule]>),
}

/// A right outside any namespace, and whether it stands for requests with many names.
type MadeRequest = (Right, bool);
/// A role, whether it is bound cluster-wide, and the requests of its holder. Many bindings agree in these.
type RoleUse<'c> = (ByAddress<'c, Object<Role>>, bool, BTreeSet<MadeRequest>);

pub(super) struct UnusedRights<'c> {
    view: View<'c>,
    coverage: &'c Coverage,
    /// The allowed requests of each principal or its members by namespace, and all of them under the empty name.
    uses: HashMap<(Principal<'c>, &'c str), Vec<&'c Use>>,
    known: HashMap<RoleUse<'c>, Option<UnusedPart>>,
}

impl<'c> UnusedRights<'c> {
    pub fn new(view: View<'c>, usage: &'c Usage) -> Self {
        let mut uses = HashMap::<_, Vec<_>>::default();
        for activity in &usage.activities {
            let allowed = activity.uses.iter().filter(|one| !one.is_denied);
            for (principal, one) in activity.user.principals().cartesian_product(allowed) {
                for scope in [one.right.namespace.as_str(), ""].into_iter().dedup() {
                    uses.entry((principal, scope)).or_default().push(one);
                }
            }
        }
        Self { view, coverage: &usage.coverage, uses, known: HashMap::default() }
    }

    pub fn of(&mut self, bound: Bound<'c>) -> Option<UnusedPart> {
        let scope = bound.binding.namespace();
        let role = rbac::role(self.view, scope, &bound.binding.role_ref)?;
        let rules = rbac::sources(self.view, role).into_iter().flat_map(|source| &source.rules).collect_vec();
        let has_names = rules.iter().any(|rule| !rule.resource_names.is_empty());
        let made =
            self.uses.get(&(bound.principal, scope)).into_iter().flatten().flat_map(|Use { right, names, .. }| {
                let right = right.in_namespace("");
                match names {
                    UsedNames::Few(names) if has_names => names.iter().map(|name| (right.named(name), false)).collect(),
                    _ => vec![(right, has_names && *names == UsedNames::Many)],
                }
            });
        let case = self.known.entry((ByAddress(role), scope.is_empty(), made.collect()));
        case.or_insert_with_key(|(.., made)| idle(&rules, scope, made, self.coverage)).clone()
    }
}

fn idle(all: &[&PolicyRule], scope: &str, made: &BTreeSet<MadeRequest>, coverage: &Coverage) -> Option<UnusedPart> {
    let is_unlogged = |right: &Right| {
        let is_of_events = right.resource == "events" && !coverage.unseen_events(right).is_empty();
        is_unlogged(right) || is_of_events || !coverage.unseen_reads(right).is_empty()
    };
    let is_used = |rule: &PolicyRule| {
        let any_name = rule.resource_names.first().map_or("", Text::as_str);
        made.iter().any(|(right, is_many)| {
            rule.allows(&AccessRequest { name: if *is_many { any_name } else { &right.name }, ..right.request() })
        })
    };
    let (mut idle, mut rules, mut is_needed) = (BTreeSet::new(), Vec::new(), false);
    for &rule in all {
        let (is_touched, mut rights) = (is_used(rule), Right::all_in(rule, scope));
        let count = rights.len();
        rights.retain(|right| !(is_unlogged(right) || is_touched && is_used(&PolicyRule::least_for(&right.request()))));
        is_needed |= rights.len() < count;
        if rights.len() == count {
            rules.push(rule.clone());
        } else {
            let by_target =
                rights.chunk_by(|a, b| (&a.group, &a.resource, &a.name) == (&b.group, &b.resource, &b.name));
            rules.extend(by_target.map(|same| PolicyRule {
                verbs: same.iter().map(|right| right.verb.clone()).collect(),
                ..PolicyRule::least_for(&same[0].request())
            }));
        }
        idle.extend(rights);
    }
    (!idle.is_empty())
        .then(|| if is_needed { UnusedPart::Part(summary(&idle, NAMED), rules.into()) } else { UnusedPart::All })
}
