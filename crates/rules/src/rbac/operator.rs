//! What the rules on operators share: finding their service accounts, and what those hold.

use clearance_access::{
    rbac,
    rbac::{Bound, Grant, Permissions, RuleFilter},
};
use clearance_cluster::{Cluster, View};
use clearance_model::{
    access_request::AccessRequest,
    edit::{Change, Edit, Fix},
    rbac::{PolicyRule, Principal},
    route,
    user::User,
};
use foldhash::HashSet;
use itertools::Itertools;
use serde_json::json;

use crate::finding::{Finding, Rule};

/// A service account, in a namespace where a binding under review gives it a telling rule.
pub(crate) struct OperatorAccount<'c> {
    pub view: View<'c>,
    pub account: Principal<'c>,
    /// All that it holds there.
    pub held: Permissions<'c>,
}

/// Each service account and namespace for which a binding under review has a rule that `is_telling`.
pub(crate) fn with_rule<'c>(
    cluster: &'c Cluster,
    is_telling: impl Fn(&PolicyRule) -> bool,
) -> Vec<OperatorAccount<'c>> {
    let (mut operators, mut seen, mut rule_filter) = (Vec::new(), HashSet::default(), RuleFilter::new(is_telling));
    for binding in rbac::reported_bindings(cluster) {
        let (view, scope) = (cluster.view_from(binding), binding.namespace());
        let Some(first) = Bound::all_of(binding).next() else { continue };
        if rule_filter.grants(view, first).first().is_none_or(|grant| grant.role.origin.is_built_in()) {
            continue;
        }
        for Bound { principal: account, .. } in Bound::all_of(binding) {
            if let Principal::ServiceAccount { namespace, name } = account
                && seen.insert((account, scope, view.source))
            {
                let user = User::signed_in_account(namespace, name);
                // Its own namespace is where an operator with a ClusterRole often has the rest.
                let held = Permissions::of(view, &user, if scope.is_empty() { namespace } else { scope });
                // A role that is not in the input may hold what seems to be missing.
                if held.dangling.is_empty() {
                    operators.push(OperatorAccount { view, account, held });
                }
            }
        }
    }
    operators
}

impl<'c> OperatorAccount<'c> {
    /// The first rule that allows any of `verbs` on a resource, for any name.
    pub fn grant(&self, verbs: &[&str], group: &str, resource: &str) -> Option<Grant<'c>> {
        verbs.iter().find_map(|verb| self.held.grants(&AccessRequest::new(verb, group, resource)).next())
    }

    /// A finding at `grant`, which `missing` should stand beside.
    pub fn lacks(&self, rule: &'static Rule, grant: &Grant<'c>, missing: &PolicyRule, message: String) -> Finding {
        let edit = Edit { place: grant.source.place(route!["rules"]), change: Change::Append(json!(missing)) };
        Finding::new(rule, grant.source, grant.rule_place().route, message)
            .related(grant.bound.place(), grant.to_string())
            .help(format!("add the rule {missing}"))
            .fix(Fix { edits: vec![edit], risk: Some("the operator gains a permission") })
    }
}

/// One finding for each rule and cure, however many accounts hold the rule.
pub fn distinct(findings: impl Iterator<Item = Finding>) -> Vec<Finding> {
    findings.unique_by(|finding| (finding.label.place.clone(), finding.help.clone())).collect()
}
