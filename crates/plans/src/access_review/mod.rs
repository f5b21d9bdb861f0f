//! Who holds what is dangerous, and what nobody uses.

mod exposures;
mod privileged_namespaces;
mod unused;
mod unused_rights;

use std::collections::BTreeSet;

pub use clearance_access::dangerous_right::Risk;
use clearance_access::{
    Link, escalation_path,
    platform::{everyone, is_platform_grant, is_platform_namespace},
    rbac,
    rbac::Bound,
    tokens::{Tokens, title},
};
use clearance_cluster::{Cluster, RBAC_KINDS, View, control_plane::Authorizer};
use clearance_model::{
    Text,
    data::openshift::added_entries,
    json::{items, text},
    rbac::Principal,
    route::Origin,
    usage::Usage,
    user::User,
};
use exposures::{Assessment, hop_link};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
pub use unused::{Unused, UnusedReason};

/// What a review covers.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReviewScope<'u> {
    /// The platform's own subjects, roles and bindings too.
    pub system: bool,
    /// The objects that are only facts too.
    pub facts: bool,
    pub usage: Option<&'u Usage>,
}

impl ReviewScope<'_> {
    fn has(&self, view: View<'_>, origin: Origin) -> bool {
        view.is_reported(origin) || (self.facts && !origin.is_built_in())
    }
}

#[derive(Debug)]
pub struct AccessReview<'c> {
    /// The gravest first.
    pub subjects: Vec<ReviewedSubject<'c>>,
    pub unused: Vec<Unused<'c>>,
    /// For each subject that can become cluster-admin, and each identity on its way, the next step.
    pub steps: Vec<EscalationStep<'c>>,
    /// What the review does not cover, or takes for granted.
    pub notes: Vec<String>,
}

#[derive(Debug)]
pub struct ReviewedSubject<'c> {
    pub principal: Principal<'c>,
    pub risks: Vec<Exposure<'c>>,
    pub bindings: Vec<Bound<'c>>,
    /// The kind and name of each workload that carries its token.
    pub workloads: Vec<(&'c str, &'c str)>,
    /// The users of an OpenShift Group in the input.
    pub members: Vec<Text>,
}

#[derive(Debug)]
pub struct Exposure<'c> {
    pub risk: Risk,
    /// A namespace, or empty for the whole cluster.
    pub scope: &'c str,
    pub via: Vec<Link>,
}

#[derive(Debug)]
pub struct EscalationStep<'c> {
    pub holder: Principal<'c>,
    /// `None` where the step itself gives everything.
    pub becomes: Option<Principal<'c>>,
    /// What the holder may do, before the name of `becomes`.
    pub means: &'static str,
    pub link: Link,
}

/// Tells the users whom people have given something from those that need no place in a review.
pub fn is_reviewed(cluster: &Cluster, system: bool) -> impl Fn(&User) -> bool + Sync {
    let bounds = rbac::bindings(cluster.view()).flat_map(Bound::all_of);
    let holders: HashSet<_> =
        bounds.filter(|bound| !is_platform_grant(cluster, *bound)).map(|bound| bound.principal).collect();
    move |user| system || user.principals().any(|principal| holders.contains(&principal))
}

impl<'c> AccessReview<'c> {
    pub fn new(cluster: &'c Cluster, scope: &ReviewScope<'_>) -> Self {
        let view = cluster.view();
        let tokens = Tokens::new(view);
        let hops = escalation_path::search(view, Some(&tokens));
        let mut bounds: Vec<_> = rbac::bindings(view).flat_map(Bound::all_of).collect();
        bounds.sort_by_key(|bound| bound.principal);
        bounds.dedup_by(|a, b| a.principal == b.principal && std::ptr::eq(a.binding, b.binding));
        let holders: Vec<_> =
            bounds.chunk_by(|a, b| a.principal == b.principal).map(|own| (own[0].principal, own.to_vec())).collect();
        let mut assessment = Assessment::new(view, &holders, &hops);

        let added: Vec<_> = bounds.iter().filter(|bound| !is_platform_grant(cluster, **bound)).collect();
        let mut shown: HashSet<_> = match scope.system {
            true => holders.iter().map(|(principal, _)| *principal).chain(assessment.exposed()).collect(),
            false => added
                .iter()
                .filter(|bound| scope.has(view, bound.binding.origin))
                .map(|bound| bound.principal)
                .collect(),
        };
        let sccs = cluster.facts.sccs.iter(None).filter(|scc| scope.has(view, scc.origin));
        let listed = cluster.settings.openshift().into_iter().cartesian_product(sccs.collect_vec());
        let listed = listed.flat_map(|(release, scc)| added_entries(release, scc)).map(|(.., principal)| principal);
        shown.extend(listed.filter(|principal| !is_platform_namespace(principal.parts().1)));
        // These have a row only if they can do something.
        let carried = tokens.carriers.iter().filter(|(account, all)| {
            (scope.system || !is_platform_namespace(account.parts().1))
                && all.iter().any(|one| scope.has(view, one.origin))
        });
        let crowds = holders.iter().map(|(principal, _)| *principal).filter(|principal| everyone(*principal).is_some());
        let others = carried.map(|(account, _)| *account).chain(crowds).filter(|principal| !shown.contains(principal));

        let (mut bindings, mut members) = (holders.iter().cloned().collect::<HashMap<_, _>>(), members(cluster));
        let rows = shown.iter().map(|principal| (*principal, true)).chain(others.map(|principal| (principal, false)));
        let subjects = rows.filter_map(|(principal, is_always_shown)| {
            let exposures = assessment.take(principal);
            (is_always_shown || !exposures.is_empty()).then(|| ReviewedSubject {
                principal,
                risks: exposures.into_iter().map(|((risk, scope), via)| Exposure { risk, scope, via }).collect(),
                bindings: bindings.remove(&principal).unwrap_or_default(),
                workloads: tokens.topmost(principal).into_iter().map(title).collect(),
                members: members.remove(&principal).unwrap_or_default(),
            })
        });
        let mut subjects: Vec<_> = subjects.collect();
        subjects.sort_by_cached_key(|subject| {
            let gravest = subject.risks.iter().map(|one| (!one.scope.is_empty(), one.risk)).min();
            let further = hops.get(&subject.principal).map(|hop| (hop.further, hop.means));
            (gravest.is_none(), gravest, further, subject.principal)
        });

        let (mut steps, mut drawn) = (Vec::new(), HashSet::default());
        for subject in &subjects {
            let way = std::iter::successors(hops.get_key_value(&subject.principal), |(_, hop)| {
                hops.get_key_value(&hop.becomes?)
            });
            steps.extend(way.take_while(|(holder, _)| drawn.insert(**holder)).map(|(holder, hop)| EscalationStep {
                holder: *holder,
                becomes: hop.becomes,
                means: hop.means.words(),
                link: hop_link(hop),
            }));
        }
        let holders = added.iter().map(|bound| bound.principal).collect();
        Self {
            subjects,
            unused: unused::all(view, scope, &tokens, &holders),
            steps,
            notes: notes(view, scope, &added, &assessment),
        }
    }
}

fn members(cluster: &Cluster) -> HashMap<Principal<'_>, Vec<Text>> {
    let groups =
        cluster.others.iter().filter(|one| one.kind == "Group" && one.api_version.starts_with("user.openshift.io/"));
    let users = |origin| {
        items(&cluster.original(origin).unwrap_or_default()["users"]).iter().map(|user| text(user).into()).collect()
    };
    groups.map(|group| (Principal::Group(&group.name), users(group.origin))).collect()
}

fn notes(view: View<'_>, scope: &ReviewScope<'_>, added: &[&Bound<'_>], assessment: &Assessment<'_>) -> Vec<String> {
    let mut notes = Vec::new();
    for authorizer in &view.control_plane.authorizers {
        notes.extend(match authorizer {
            Authorizer::AlwaysAllow => {
                Some("the AlwaysAllow authorizer lets everyone do everything, whatever this review says".into())
            }
            Authorizer::Abac | Authorizer::Opaque(_) => {
                Some(format!("what `{}` allows is not covered", authorizer.name()))
            }
            Authorizer::Node | Authorizer::Rbac | Authorizer::AlwaysDeny => None,
        });
    }
    let unlisted =
        RBAC_KINDS.iter().chain(&["Namespace", "ServiceAccount", "Pod"]).filter_map(|kind| view.forbidden(&[kind], ""));
    notes.extend(unlisted.map(|gap| format!("the review is incomplete without {gap}")));
    let dangling =
        added.iter().filter(|bound| rbac::role(view, bound.binding.namespace(), &bound.binding.role_ref).is_none());
    let missing: BTreeSet<_> =
        dangling.filter(|_| !rbac::is_whole(&view)).map(|bound| bound.binding.role_ref.to_string()).collect();
    if !missing.is_empty() {
        notes.push(format!(
            "what these roles allow is unknown, since they are not in the input: {}",
            missing.iter().join(", ")
        ));
    }
    if !assessment.cut.is_empty() {
        notes.push(format!("other rows show only the most serious risks inherited from {}", assessment.cut.join(", ")));
    }
    notes
        .extend(scope.usage.map(|usage| format!("a right is unused if no request needed it among {}", usage.coverage)));
    notes.extend(rbac::assumption(&view));
    notes.push(
        "admission policies and webhooks may refuse what is listed, and a user also has the rights of its groups"
            .into(),
    );
    notes
}
