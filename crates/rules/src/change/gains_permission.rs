//! A change gives a subject new permissions.

use clearance_access::{
    escalation::uncovered,
    rbac,
    rbac::{Bound, Permissions},
};
use clearance_model::{rbac::Principal, route, user::User};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "change-gains-permission",
    severity: Severity::Warning,
    properties: &[],
    summary: "A change gives a subject new permissions",
    explanation: "\
`check --against` reports each permission that a subject did not hold before the change, whether it comes from a new
binding, a new rule or aggregation. A new binding to a role that is not in the input is reported as well. To see the
finding, change the good example to the bad one.
",
    flags: &[],
    bad: "
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: User, name: ci}]
",
    good: "
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: User, name: ci}]
",
    check: Check::Change(check),
};

/// More rules than this make a finding unreadable.
const MOST_SHOWN: usize = 5;

fn check(before: &Survey<'_>, after: &Survey<'_>) -> Vec<Finding> {
    let (old, new) = (before.cluster.view(), after.cluster.view());
    let findings = rbac::bindings(new).flat_map(Bound::all_of).filter_map(|bound| {
        let (namespace, given) = (bound.binding.namespace(), Permissions::through(new, [bound]));
        let held = match bound.principal {
            Principal::ServiceAccount { namespace: home, name } => {
                Permissions::of(old, &User::signed_in_account(home, name), namespace)
            }
            Principal::User(name) => Permissions::of(old, &User::impersonated(name, &[]), namespace),
            group => Permissions::of_principals(old, [group], namespace),
        };
        let scope = if namespace.is_empty() { "cluster-wide".into() } else { format!("in namespace `{namespace}`") };
        if !given.dangling.is_empty() {
            let role = &bound.binding.role_ref;
            let is_new = held.dangling.iter().all(|earlier| earlier.binding.role_ref != *role);
            let message = format!("{} gains, {scope}: {role}, whose rules are unknown", bound.principal);
            let finding = Finding::new(&RULE, bound.binding, route!["subjects", bound.subject], message);
            return is_new
                .then(|| finding.help("confirm that the subject needs the role, or pass the role with `--with`"));
        }
        let gained = uncovered(held.rules(), given.rules());
        let more =
            gained.len().checked_sub(MOST_SHOWN).filter(|more| *more > 0).map(|more| format!(", and {more} more"));
        let listed = itertools::join(gained.iter().take(MOST_SHOWN), ", ") + &more.unwrap_or_default();
        let message = format!("{} gains, {scope}: {listed}", bound.principal);

        let cause = given.all().find(|grant| !uncovered(held.rules(), [grant.rule()]).is_empty())?;
        let finding = match after.cluster.is_reported(bound.binding.origin) {
            true => Finding::new(&RULE, bound.binding, route!["subjects", bound.subject], message)
                .related(cause.rule_place(), "by this rule"),
            false => Finding::new(&RULE, cause.source, cause.rule_place().route, message)
                .related(bound.place(), cause.to_string()),
        };
        Some(finding.help("confirm that the subject needs these permissions"))
    });
    findings.collect()
}
