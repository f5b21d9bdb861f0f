//! The SCC grants under review, which several rules look at.

use clearance_access::rbac::{Bound, Grant, RuleFilter, is_stock, reported_bindings, role};
use clearance_cluster::Cluster;
use clearance_model::{
    Object,
    data::openshift::added_entries,
    rbac::Principal,
    route,
    security_policy::{PolicyKind, SecurityPolicy, SubjectList},
    version::OpenShiftVersion,
};

use crate::finding::{Finding, Rule};

/// One SCC given to one principal.
pub(super) struct SccGrant<'c> {
    pub scc: &'c str,
    pub principal: Principal<'c>,
    pub written: GrantPlace<'c>,
}

/// Where a grant is written.
pub(super) enum GrantPlace<'c> {
    InBinding(Bound<'c>),
    /// In this list of the SCC, at this position.
    InScc(&'c Object<SecurityPolicy>, SubjectList, usize),
}

impl SccGrant<'_> {
    /// The namespace in which the grant holds; empty if it holds everywhere.
    pub fn scope(&self) -> &str {
        match &self.written {
            GrantPlace::InBinding(bound) => bound.binding.namespace(),
            GrantPlace::InScc(..) => "",
        }
    }

    pub fn finding(&self, rule: &'static Rule, message: String) -> Finding {
        match self.written {
            GrantPlace::InBinding(bound) => {
                Finding::new(rule, bound.binding, route!["subjects", bound.subject], message)
            }
            GrantPlace::InScc(scc, list, position) => Finding::new(rule, scc, route![list.key(), position], message),
        }
    }
}

/// The entries of `users` and `groups` that OpenShift itself did not put there.
pub(super) fn listed(cluster: &Cluster) -> impl Iterator<Item = SccGrant<'_>> {
    let reported = cluster.facts.sccs.definitions().iter().filter(|scc| cluster.is_reported(scc.origin));
    let release = cluster.settings.openshift().unwrap_or(OpenShiftVersion::DEFAULT);
    reported.flat_map(move |scc| {
        added_entries(release, scc).map(|(list, position, principal)| SccGrant {
            scc: scc.name(),
            principal,
            written: GrantPlace::InScc(scc, list, position),
        })
    })
}

/// Those, and what bindings give. A rule that names no SCC gives `privileged`; one that gives everything is left out.
pub(super) fn all(cluster: &Cluster) -> Vec<SccGrant<'_>> {
    let request = PolicyKind::Scc.use_request();
    let mut grants: Vec<_> = listed(cluster).collect();
    let mut rule_filter = RuleFilter::new(|rule| {
        rule.has_verb(request.verb)
            && rule.has_group(request.group)
            && rule.resources.iter().any(|name| name == request.resource)
    });
    for binding in reported_bindings(cluster).filter(|binding| !is_stock(binding)) {
        let view = cluster.view_from(binding);
        let Some(first) = Bound::all_of(binding).next() else { continue };
        let mut names: Vec<&str> = Vec::new();
        for rule in rule_filter.grants(view, first).iter().map(Grant::rule) {
            names.extend(
                rule.resource_names
                    .iter()
                    .map(|name| name.as_str())
                    .chain(rule.resource_names.is_empty().then_some("privileged")),
            );
        }
        // The role is OpenShift's own, and on another platform it is not among the facts.
        names.extend(binding.role_ref.name.strip_prefix("system:openshift:scc:").filter(|_| {
            cluster.settings.openshift().is_none() && role(view, binding.namespace(), &binding.role_ref).is_none()
        }));
        names.sort_unstable();
        names.dedup();
        for bound in Bound::all_of(binding) {
            grants.extend(names.iter().map(|scc| SccGrant {
                scc,
                principal: bound.principal,
                written: GrantPlace::InBinding(bound),
            }));
        }
    }
    grants
}
