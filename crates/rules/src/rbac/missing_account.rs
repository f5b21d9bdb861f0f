use std::cell::LazyCell;

use clearance_access::{platform::is_of_platform, rbac, rbac::Bound};
use clearance_cluster::{Cluster, View};
use clearance_model::{Object, ServiceAccount, rbac::Principal, route};
use foldhash::{HashMap, HashSet};

use super::{NEIGHBOURS, is_slip};
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "binding-missing-account",
    severity: Severity::Warning,
    properties: &[Property::NeedsAll(&["ServiceAccount", "Namespace"])],
    summary: "A binding names a service account that does not exist",
    explanation: "\
The API server accepts such a subject. The intended account gets nothing, and whoever later creates an account with \
that name and namespace gets the role. The usual cause is a namespace that was changed everywhere except in the \
subject.
A set of files is rarely a whole cluster, so the account may be defined elsewhere. The finding is a warning if the \
facts are a cluster dump, if the binding's file defines other accounts in that namespace, or if an account with nearly \
the same name is in the input. Otherwise it is a note. An account in a namespace that does not otherwise appear in the \
input is not reported.",
    flags: &[],
    bad: "\
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: shop}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: web}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: web, namespace: staging}]
",
    good: "\
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: shop}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: web}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: web, namespace: shop}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let cluster = survey.cluster;
    let unbound = LazyCell::new(|| unbound_accounts(cluster));
    // A controller's account is made when that controller first runs, if it ever does.
    let own = rbac::reported_bindings(cluster).filter(|binding| !is_of_platform(binding));
    let missing = own.flat_map(Bound::all_of).filter_map(|bound| {
        let Principal::ServiceAccount { namespace, name } = bound.principal else { return None };
        let view = cluster.view_from(bound.binding);
        let is_missing = name != "default" && view.service_account(namespace, name).is_none();
        is_missing.then(|| finding(view, bound, unbound.get(name).copied()))?
    });
    missing.collect()
}

/// Whether an account of this name names no namespace, and so goes wherever it is applied.
fn is_unplaced(view: View<'_>, name: &str) -> bool {
    view.service_account(view.settings.default_namespace(), name)
        .is_some_and(|account| account.meta.namespace_defaulted)
}

/// The accounts that no binding names, by name.
fn unbound_accounts(cluster: &Cluster) -> HashMap<&str, &Object<ServiceAccount>> {
    let facts = &cluster.facts;
    let bindings = facts.role_bindings.definitions().iter().chain(facts.cluster_role_bindings.definitions());
    let bound: HashSet<_> = bindings.flat_map(Bound::all_of).map(|bound| bound.principal).collect();
    let is_unbound = |account: &&Object<ServiceAccount>| {
        !bound.contains(&Principal::ServiceAccount { namespace: account.namespace(), name: account.name() })
    };
    facts.service_accounts.definitions().iter().filter(is_unbound).map(|account| (account.name(), account)).collect()
}

fn finding(view: View<'_>, bound: Bound<'_>, namesake: Option<&Object<ServiceAccount>>) -> Option<Finding> {
    let (_, namespace, name) = bound.principal.parts();
    if is_unplaced(view, name) {
        return None;
    }
    let neighbours = || view.facts.service_accounts.in_namespace(view.source, namespace).take(NEIGHBOURS);
    let similar = namesake.or_else(|| neighbours().find(|account| is_slip(account.name(), name)));
    let is_dump = rbac::is_whole(&view) && !view.facts.service_accounts.is_empty();
    let is_beside_others = neighbours().any(|account| Some(account.origin.source) == view.source);
    let is_likely = similar.is_some() || is_dump || is_beside_others;
    let is_at_home =
        namespace == bound.binding.namespace() || view.namespace(namespace).is_some() || neighbours().next().is_some();
    if !is_likely && (!is_at_home || namespace == "kube-system") {
        return None;
    }
    let state = if is_dump { "does not exist" } else { "is not in the input" };
    let finding = Finding::new(&RULE, bound.binding, bound.place().route, format!("{} {state}", bound.principal))
        .severity(if is_likely { Severity::Warning } else { Severity::Note })
        .label(format!("whoever creates it gets {}", bound.binding.role_ref));
    Some(match similar {
        Some(account) => finding
            .related(account.place(route!["metadata", "name"]), format!("did you mean {}?", account.full_name()))
            .help("change the subject's name and namespace to match that account"),
        None => finding.help("create the account, or remove the subject"),
    })
}
