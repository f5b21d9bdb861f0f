//! What the rules on wide grants of SCCs share: who holds one, and what the holder's pods need.

use clearance_access::rbac::{self, Bound, Grant, RuleFilter};
use clearance_cluster::Cluster;
use clearance_model::{rbac::Principal, security_policy::PolicyKind};
use foldhash::HashMap;

use crate::survey::{Judged, Survey};

pub(super) const PRIVILEGED: &str = "privileged";

/// Each rule that gives `use` on every SCC or on `privileged`, through a binding under review. A role for everything,
/// such as `cluster-admin`, is another rule's matter.
pub(super) fn grants(cluster: &Cluster) -> Vec<Grant<'_>> {
    let request = PolicyKind::Scc.use_request().named(PRIVILEGED);
    let mut filter = RuleFilter::new(|rule| {
        let is_meant = rule.api_groups.iter().any(|group| group == request.group)
            || rule.resources.iter().any(|name| name == request.resource);
        is_meant && rule.allows(&request)
    });
    let bounds = rbac::reported_bindings(cluster).filter(|binding| !rbac::is_stock(binding)).flat_map(Bound::all_of);
    bounds.flat_map(|bound| filter.grants(cluster.view_from(bound.binding), bound)).collect()
}

/// By service account, the workloads that run as it, and those that it makes as their operator.
pub(super) fn workloads<'s, 'c>(survey: &'s Survey<'c>) -> HashMap<Principal<'c>, Vec<&'s Judged<'c>>> {
    let mut all = HashMap::<_, Vec<_>>::default();
    for judged in &survey.judged {
        let workload = judged.workload;
        let operator = workload.body.operated.as_ref().and_then(|operated| operated.operator.as_ref());
        let operator = operator.map(|account| (account.namespace.as_str(), account.name.as_str()));
        for (namespace, name) in
            operator.into_iter().chain([(workload.namespace(), workload.body.pod.service_account())])
        {
            all.entry(Principal::ServiceAccount { namespace, name }).or_default().push(judged);
        }
    }
    all
}

/// The SCCs that these workloads need beyond those that everyone has. `None` where that is not known.
pub(super) fn needed<'c>(workloads: &[&Judged<'c>]) -> Option<Vec<&'c str>> {
    let mut names = Vec::new();
    for judged in workloads {
        let built = judged.workload.body.built();
        if built.is_some_and(|built| !built.unknown.is_empty()) {
            return None;
        }
        let least = judged.trace.verdict_of(PolicyKind::Scc)?.least_admitting(judged.view)?.name();
        names.push(
            judged.workload.body.pod.annotations.get(clearance_model::pod::REQUIRED_SCC_ANNOTATION).unwrap_or(least),
        );
        // An operator must hold what it hands on.
        let rules = built
            .into_iter()
            .flat_map(|built| &*built.objects)
            .flat_map(|object| clearance_model::json::items(&object["rules"]));
        names.extend(
            rules
                .flat_map(|rule| clearance_model::json::items(&rule["resourceNames"]))
                .filter_map(|name| name.as_str()),
        );
    }
    names.retain(|name| !matches!(*name, "restricted-v2" | "restricted-v3"));
    names.sort_unstable();
    names.dedup();
    Some(names)
}
