//! A dangerous right is given to everyone.

use clearance_access::{
    dangerous_right::DangerousRight,
    platform::everyone,
    rbac,
    rbac::{Bound, Permissions},
};
use clearance_cluster::View;
use clearance_model::wording::ticked;
use itertools::Itertools;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "dangerous-for-everyone",
    severity: Severity::Error,
    properties: &[],
    summary: "A dangerous right is given to anonymous users, all users or all service accounts",
    explanation: "\
Anyone who can reach the API server is in `system:unauthenticated`. Every pod's token is in `system:serviceaccounts` \
and `system:authenticated`. With some identity providers, `system:authenticated` also includes everyone who has an \
account at the provider. These groups must not be able to read Secrets, run pods, run commands in pods, impersonate, \
grant permissions, change admission or reach nodes.
Bind the role only to the users or accounts that need it. Reading a few Secrets by name, such as a public certificate, \
is only a warning, unless it is granted to anonymous users.",
    flags: &[],
    bad: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: admins}
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: 'system:unauthenticated'}]
",
    good: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: admins}
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: platform-admins}]
",
    check: Check::Cluster(check),
};

/// How many rights a finding names.
const NAMED: usize = 3;

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let cluster = survey.cluster;
    let bounds = rbac::reported_bindings(cluster).flat_map(Bound::all_of);
    let own = bounds.filter_map(|bound| finding(cluster.view_from(bound.binding), bound, everyone(bound.principal)?));
    // A role under review can turn a binding that is only a fact into a danger.
    let facts =
        rbac::bindings(cluster.view()).filter(|binding| !cluster.is_reported(binding.origin)).flat_map(Bound::all_of);
    own.chain(facts.filter_map(|bound| finding(cluster.view(), bound, everyone(bound.principal)?))).collect()
}

fn finding(view: View<'_>, bound: Bound<'_>, who: &str) -> Option<Finding> {
    let (binding, held) = (bound.binding, Permissions::through(view, [bound]));
    let is_own = view.is_reported(binding.origin);
    let given = held.all().filter(|grant| is_own || view.is_reported(grant.source.origin));
    let powers =
        given.flat_map(|grant| DangerousRight::all_in(view, grant.rule()).into_iter().map(move |power| (power, grant)));
    let powers = powers.filter(|(power, _)| {
        *power != DangerousRight::CreateNamespaces && (binding.namespace().is_empty() || power.is_namespaced())
    });
    let powers = powers.sorted_by_key(|(power, grant)| (!grant.rule().resource_names.is_empty(), *power)).collect_vec();
    let (gravest, grant) = powers.first()?;
    let count = if *gravest == DangerousRight::Everything { 1 } else { NAMED };
    let rights = powers.iter().map(|(power, _)| power.words()).unique().take(count).join("; ");
    let place = if binding.namespace().is_empty() {
        "in the whole cluster".into()
    } else {
        format!("in namespace `{}`", binding.namespace())
    };
    let message = format!("{place}, {who} may {rights}");
    let names = &grant.rule().resource_names;
    let finding = match is_own {
        true => Finding::new(&RULE, binding, bound.place().route, message)
            .label(format!("gets {}", binding.role_ref))
            .related(grant.rule_place(), format!("{} has the rule {}", grant.source.full_name(), grant.rule())),
        false => Finding::new(&RULE, grant.source, grant.rule_place().route, message)
            .related(bound.place(), grant.to_string()),
    };
    let finding = finding.help("bind the role to the users or accounts that need it");
    let is_mild =
        !who.starts_with("anonymous") && powers.iter().all(|(power, _)| *power == DangerousRight::ReadSecrets);
    Some(match names.is_empty() {
        true => finding,
        false => finding.note(format!("only for the names {}", ticked(names))).severity(if is_mild {
            Severity::Warning
        } else {
            Severity::Error
        }),
    })
}
