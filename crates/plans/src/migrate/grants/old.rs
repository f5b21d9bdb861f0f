//! The grants of SCCs that hold in every namespace, and that are the user's to move.

use clearance_access::{
    rbac,
    rbac::{Bound, Permissions, is_stock},
};
use clearance_cluster::View;
use clearance_model::{
    Object,
    address::ByAddress,
    data::openshift::{BOUND_TO_ALL, added_entries},
    edit::{Change, Edit},
    rbac::{PolicyRule, Principal},
    route,
    security_policy::{PolicyKind, SubjectList},
    user::{AUTHENTICATED, SERVICE_ACCOUNTS},
    version::OpenShiftVersion,
};
use itertools::Itertools;
use serde_json::json;

use crate::migrate::{PlanAction, PlanStep, PlanTarget};

/// One SCC that one principal may use everywhere.
pub(super) struct ClusterWideGrant<'c> {
    pub scc: &'c str,
    pub principal: Principal<'c>,
    /// `None` for an entry of the SCC's own `users` or `groups`.
    pub bound: Option<Bound<'c>>,
}

/// Whether a group holds every user or every service account.
pub(super) fn is_everyone(principal: Principal<'_>) -> bool {
    matches!(principal, Principal::Group(AUTHENTICATED | SERVICE_ACCOUNTS | "system:authenticated:oauth"))
}

/// The namespace of a service account, or of a namespace's group of them.
pub(super) fn home(principal: Principal<'_>) -> Option<&str> {
    match principal {
        Principal::ServiceAccount { namespace, .. } => Some(namespace),
        Principal::Group(name) => name.strip_prefix(SERVICE_ACCOUNTS)?.strip_prefix(':'),
        Principal::User(_) => None,
    }
}

/// OpenShift's operators put such grants back, and its components need them.
fn is_platforms(principal: Principal<'_>) -> bool {
    match home(principal) {
        Some(namespace) => {
            namespace == "openshift" || ["openshift-", "kube-"].iter().any(|own| namespace.starts_with(own))
        }
        None => principal.parts().2.starts_with("system:") && !is_everyone(principal),
    }
}

/// The entries of `users` and `groups` that OpenShift itself did not put there.
pub(super) fn listed(view: View<'_>) -> Vec<ClusterWideGrant<'_>> {
    let release = view.settings.openshift().unwrap_or(OpenShiftVersion::DEFAULT);
    let all = view.cluster.facts.sccs.iter(None).flat_map(|scc| {
        added_entries(release, scc).map(|(.., principal)| ClusterWideGrant { scc: scc.name(), principal, bound: None })
    });
    all.filter(|old| !is_platforms(old.principal)).collect()
}

/// What ClusterRoleBindings give. Those that give other things too cannot go, and are told of in `notes`.
pub(super) fn bound<'c>(view: View<'c>, notes: &mut Vec<String>) -> Vec<ClusterWideGrant<'c>> {
    let request = PolicyKind::Scc.use_request();
    let names_sccs = |rule: &PolicyRule| {
        rule.has_verb(request.verb)
            && rule.has_group(request.group)
            && rule.resources.iter().any(|it| it == request.resource)
    };
    let is_only_use = |rule: &PolicyRule| rule.verbs == [request.verb] && rule.resources == [request.resource];
    let mut all = Vec::new();
    for binding in rbac::bindings_in(view, "").filter(|binding| !is_stock(binding)) {
        let subjects = Bound::all_of(binding).filter(|bound| !is_platforms(bound.principal)).collect_vec();
        let held = Permissions::through(view, subjects.first().copied());
        let rules = held.all().map(|grant| grant.rule()).collect_vec();
        if !rules.iter().any(|rule| names_sccs(rule)) {
            continue;
        }
        if !rules.iter().all(|rule| is_only_use(rule)) {
            notes.push(format!("{} is left alone: {} gives more than SCCs", binding.full_name(), binding.role_ref));
            continue;
        }
        let given = view.cluster.facts.sccs.iter(None).map(Object::name);
        let given = given.filter(|scc| rules.iter().any(|rule| rule.allows(&request.named(scc)))).collect_vec();
        if rules.iter().flat_map(|rule| &rule.resource_names).any(|name| !given.contains(&name.as_str())) {
            notes.push(format!("{} is left alone: it gives an SCC that is not in the input", binding.full_name()));
            continue;
        }
        let is_default =
            |bound: &Bound<'_>| is_everyone(bound.principal) && given.iter().any(|scc| BOUND_TO_ALL.contains(scc));
        for bound in subjects.into_iter().filter(|bound| !is_default(bound)) {
            all.extend(given.iter().map(|scc| ClusterWideGrant {
                scc,
                principal: bound.principal,
                bound: Some(bound),
            }));
        }
    }
    all
}

/// The steps that withdraw these grants.
pub(super) fn withdrawal(view: View<'_>, grants: &[ClusterWideGrant<'_>]) -> [PlanStep; 2] {
    let mut lists = PlanStep::new("empty-lists", "Take the users and groups out of the SCCs", Vec::new());
    let listed: foldhash::HashSet<_> =
        grants.iter().filter(|old| old.bound.is_none()).map(|old| (old.scc, old.principal)).collect();
    for scc in view.facts.sccs.iter(None) {
        let mut patch = json!({});
        for list in [SubjectList::Users, SubjectList::Groups] {
            let names = scc.list(list);
            let kept = names.iter().filter(|name| !listed.contains(&(scc.name(), list.principal(name)))).collect_vec();
            if kept.len() < names.len() {
                patch[list.key()] = json!(kept);
                lists.edits.push(Edit { place: scc.place(route![list.key()]), change: Change::Set(json!(kept)) });
            }
        }
        if patch != json!({}) {
            lists.actions.push(PlanAction::merge(PlanTarget::of("security.openshift.io/v1", scc), patch));
        }
    }
    let mut bindings = PlanStep::new("remove-bindings", "Remove the cluster-wide bindings", Vec::new());
    for (_, run) in &grants.iter().filter_map(|old| old.bound).chunk_by(|bound| ByAddress(bound.binding)) {
        let run = run.collect_vec();
        let positions: foldhash::HashSet<_> = run.iter().map(|bound| bound.subject).collect();
        bindings.unbind(run[0].binding, |position| positions.contains(&position));
    }
    [lists, bindings]
}
