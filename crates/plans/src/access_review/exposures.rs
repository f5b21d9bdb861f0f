//! What each principal can do: by its own bindings, through its groups, and as the accounts that it can borrow.

use std::collections::BTreeMap;

use clearance_access::{
    Link,
    dangerous_right::{DangerousRight, Risk},
    escalation_path::Hop,
    grant_index::GrantIndex,
    rbac::{Bound, Grant},
};
use clearance_cluster::View;
use clearance_model::{
    rbac::{PolicyRule, Principal},
    user::{AUTHENTICATED, SERVICE_ACCOUNTS},
    wording::{counted, ticked},
};
use foldhash::{HashMap, HashSet};

use super::privileged_namespaces::{PrivilegedNamespaces, SccHolder};

/// How many steps of a way to cluster-admin are spelt out.
const STEPS: usize = 16;
/// How many risks one group, or the accounts of one namespace, pass on. Without a bound the rows grow as a product.
const PASSED_ON: usize = 32;

/// The reasons for each risk in each scope. The empty scope is the whole cluster.
pub(super) type Exposures<'c> = BTreeMap<(Risk, &'c str), Vec<Link>>;

/// The first reason for each of a few risks, cluster-wide ones first.
type FirstReasons<'c> = Vec<((Risk, &'c str), Principal<'c>, Vec<Link>)>;

pub(super) struct Assessment<'c> {
    own: HashMap<Principal<'c>, Exposures<'c>>,
    /// For each principal, a grant in each namespace whose accounts it can act as.
    borrowings: HashMap<Principal<'c>, Vec<(DangerousRight, Grant<'c>)>>,
    of_groups: HashMap<&'c str, FirstReasons<'c>>,
    of_namespaces: HashMap<&'c str, FirstReasons<'c>>,
    /// The groups and namespaces that have more to pass on than is shown.
    pub cut: Vec<String>,
}

fn link(power: DangerousRight, grant: &Grant<'_>) -> Link {
    let names = &grant.rule().resource_names;
    let only = if names.is_empty() { String::new() } else { format!(", for the names {}", ticked(names)) };
    Link::at(grant.bound.place(), format!("{grant}, which may {}{only}", power.words()))
}

impl<'c> Assessment<'c> {
    /// `holders` are in order, each with its bindings.
    pub fn new(
        view: View<'c>,
        holders: &[(Principal<'c>, Vec<Bound<'c>>)],
        hops: &HashMap<Principal<'c>, Hop<'c>>,
    ) -> Self {
        let in_rule = |rule: &PolicyRule| {
            DangerousRight::all_in(view, rule)
                .into_iter()
                .map(|power| (power, !rule.resource_names.is_empty()))
                .collect()
        };
        let (mut grant_index, mut openings) = (GrantIndex::new(view, in_rule), PrivilegedNamespaces::new(view));
        let (mut own, mut borrowings) = (HashMap::default(), HashMap::default());
        for (principal, bounds) in holders {
            let (mut exposures, mut held) = (Exposures::new(), Vec::new());
            for bound in bounds {
                let (scope, mut given) = (bound.binding.namespace(), grant_index.of(*bound));
                given.retain(|((power, _), _)| scope.is_empty() || power.is_namespaced());
                // One reason of a binding is enough: the plainest, for any name if there is one.
                given.sort_by_key(|((power, is_named), _)| (*is_named, *power));
                let mut told = Vec::new();
                for ((power, _), grant) in &given {
                    if let Some(risk) = power.risk().filter(|risk| !told.contains(risk)) {
                        told.push(risk);
                        exposures.entry((risk, scope)).or_default().push(link(*power, grant));
                    }
                }
                held.extend(given);
            }
            privileged(&held, &mut openings, &mut exposures);
            exposures.extend(hops.get(principal).map(|hop| ((Risk::ClusterAdmin, ""), path(hops, hop))));
            let borrows = |((power, is_named), grant): &((DangerousRight, bool), Grant<'c>)| {
                let is_means = matches!(
                    power,
                    DangerousRight::RunWorkloads | DangerousRight::ImpersonateAccounts | DangerousRight::CreateTokens
                );
                (is_means && !is_named && !grant.namespace().is_empty()).then_some((*power, *grant))
            };
            let mut borrowed: Vec<_> = held.iter().filter_map(borrows).collect();
            borrowed.dedup_by_key(|(_, grant)| grant.namespace());
            borrowings.extend((!borrowed.is_empty()).then_some((*principal, borrowed)));
            own.extend((!exposures.is_empty()).then_some((*principal, exposures)));
        }
        for SccHolder { principal, scope, link } in openings.holdings.clone() {
            // An account's pods are in its own namespace, unless it creates others.
            let place = if scope.is_empty() { principal.parts().1 } else { scope };
            if place.is_empty() || openings.by_level(place).is_some() {
                let exposures: &mut Exposures<'c> = own.entry(principal).or_default();
                let links = exposures.entry((Risk::PrivilegedPods, scope)).or_default();
                links.extend((!links.iter().take(STEPS).any(|told| *told == link)).then_some(link));
            }
        }
        let mut assessment =
            Self { own, borrowings, of_groups: HashMap::default(), of_namespaces: HashMap::default(), cut: Vec::new() };
        assessment.bequeath(holders.iter().map(|(principal, _)| *principal));
        assessment
    }

    /// Works out what groups pass on to their members, and accounts to whoever can act as them.
    fn bequeath(&mut self, holders: impl Iterator<Item = Principal<'c>>) {
        let mut seen = HashSet::default();
        for principal in holders {
            let (legacy, home) = match principal {
                Principal::Group(name) if name == AUTHENTICATED || name.starts_with(SERVICE_ACCOUNTS) => {
                    (self.of_groups.entry(name).or_default(), None)
                }
                Principal::ServiceAccount { namespace, .. } => {
                    (self.of_namespaces.entry(namespace).or_default(), Some(namespace))
                }
                _ => continue,
            };
            for (key, links) in self.own.get(&principal).into_iter().flatten() {
                let is_new = home.is_none_or(|home| key.0 != Risk::ClusterAdmin && seen.insert((home, *key)));
                let reasons = if matches!(key.0, Risk::ClusterAdmin | Risk::PrivilegedPods) { STEPS + 2 } else { 1 };
                legacy.extend(is_new.then(|| (*key, principal, links.iter().take(reasons).cloned().collect())));
            }
        }
        for (what, all) in [("Group", &mut self.of_groups), ("the accounts of namespace", &mut self.of_namespaces)] {
            for (name, legacy) in all {
                legacy.sort_by_key(|((risk, scope), ..)| (!scope.is_empty(), *risk, *scope));
                self.cut.extend((legacy.len() > PASSED_ON).then(|| format!("{what} {name}")));
                legacy.truncate(PASSED_ON);
            }
        }
        self.cut.sort();
    }

    /// Everyone with a risk of its own.
    pub fn exposed(&self) -> impl Iterator<Item = Principal<'c>> {
        self.own.keys().copied()
    }

    /// All that `principal` can do. Each can be asked about once.
    pub fn take(&mut self, principal: Principal<'c>) -> Exposures<'c> {
        let mut exposures = self.own.remove(&principal).unwrap_or_default();
        let of_namespace = format!("{SERVICE_ACCOUNTS}:{}", principal.parts().1);
        let groups: &[&str] = match principal {
            Principal::ServiceAccount { .. } => &[&of_namespace, SERVICE_ACCOUNTS, AUTHENTICATED],
            Principal::User("system:anonymous") | Principal::Group(_) => &[],
            Principal::User(_) => &[AUTHENTICATED],
        };
        for (key, _, links) in groups.iter().flat_map(|group| self.of_groups.get(*group)).flatten() {
            exposures.entry(*key).or_insert_with(|| links.clone());
        }
        if exposures.contains_key(&(Risk::ClusterAdmin, "")) {
            return exposures;
        }
        for (power, grant) in self.borrowings.get(&principal).into_iter().flatten() {
            for (key, account, links) in self.of_namespaces.get(grant.namespace()).into_iter().flatten() {
                // An SCC serves an account's pods only where Pod Security lets them in, which is told already.
                let is_told = exposures.contains_key(&(key.0, ""))
                    || (key.0 == Risk::PrivilegedPods && key.1 == grant.namespace());
                if !is_told {
                    exposures.entry(*key).or_insert_with(|| {
                        let how = if *power == DangerousRight::RunWorkloads { "run pods" } else { "act" };
                        let first = Link::at(grant.bound.place(), format!("{grant}, which may {how} as {account}"));
                        [first].into_iter().chain(links.iter().cloned()).collect()
                    });
                }
            }
        }
        exposures
    }
}

/// Adds each scope in which the holder of `held` can run a privileged pod.
fn privileged<'c>(
    held: &[((DangerousRight, bool), Grant<'c>)],
    openings: &mut PrivilegedNamespaces<'c>,
    exposures: &mut Exposures<'c>,
) {
    let with =
        |wanted: DangerousRight| held.iter().filter(move |((power, _), _)| *power == wanted).map(|(_, grant)| grant);
    let mut labellers = HashMap::<_, Vec<_>>::default();
    with(DangerousRight::LabelNamespaces).for_each(|grant| labellers.entry(grant.namespace()).or_default().push(grant));
    let founder = with(DangerousRight::CreateNamespaces).next();
    for grant in with(DangerousRight::RunWorkloads) {
        let scope = grant.namespace();
        let reasons = openings.why(scope).or_else(|| {
            let near = [scope, ""].into_iter().flat_map(|scope| labellers.get(scope)).flatten();
            let labeller = near.into_iter().find(|one| scope.is_empty() || one.rule().has_name(scope));
            let opener = labeller.map(|one| link(DangerousRight::LabelNamespaces, one));
            let opener = opener.or_else(|| {
                founder.filter(|_| scope.is_empty()).map(|one| link(DangerousRight::CreateNamespaces, one))
            })?;
            Some([openings.by_policy(scope)?, vec![opener]].concat())
        });
        if let Some(reasons) = reasons {
            let links = exposures.entry((Risk::PrivilegedPods, scope)).or_default();
            let first = links.is_empty();
            links.push(Link::at(grant.bound.place(), format!("{grant}, which may run pods")));
            links.extend(reasons.into_iter().filter(|_| first));
        }
    }
}

/// What one hop is, in words.
pub(super) fn hop_link(hop: &Hop<'_>) -> Link {
    let gained = hop.becomes.map(|next| format!(" {next}")).unwrap_or_default();
    Link::at(hop.grant.bound.place(), format!("{}, which {}{gained}", hop.grant, hop.means.words()))
}

fn path<'c>(hops: &HashMap<Principal<'c>, Hop<'c>>, first: &Hop<'c>) -> Vec<Link> {
    let mut all = std::iter::successors(Some(first), |hop| hops.get(&hop.becomes?));
    let mut links: Vec<_> = all.by_ref().take(STEPS).map(hop_link).collect();
    links.extend(all.next().map(|next| {
        Link::plain(format!(
            "{} is {} from cluster-admin",
            next.grant.bound.principal,
            counted(next.further + 1, "step")
        ))
    }));
    links
}
