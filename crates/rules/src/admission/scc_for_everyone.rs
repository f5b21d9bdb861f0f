//! An SCC is granted to all users or all service accounts.

use clearance_model::{
    data::openshift::default_scc,
    rbac::Principal,
    user::{AUTHENTICATED, SERVICE_ACCOUNTS},
    version::OpenShiftVersion,
};

use crate::{
    admission::scc_grants,
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "scc-granted-to-all",
    severity: Severity::Warning,
    properties: &[],
    summary: "An SCC is granted to all users or all service accounts",
    explanation: "\
Every pod in the scope of the grant may then use the SCC. An SCC with a priority, such as `anyuid`, is also tried
first, so it changes how all those pods run. Grant an SCC only to the service account that needs it. SCCs that allow
no more than `restricted` are not reported.
",
    flags: &["--platform", "openshift"],
    bad: "
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:openshift:scc:anyuid'}
subjects: [{kind: Group, name: 'system:authenticated'}]
",
    good: "
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:openshift:scc:anyuid'}
subjects: [{kind: ServiceAccount, name: web}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let score = |name: &str| {
        let defined = survey
            .cluster
            .facts
            .sccs
            .get(None, "", name)
            .map(|scc| (scc.permissiveness(), scc.host_pid || scc.host_ipc));
        defined.or_else(|| default_scc(OpenShiftVersion::NEWEST, name).map(|scc| (scc.permissiveness(), false)))
    };
    let findings = scc_grants::all(survey.cluster).into_iter().filter_map(|grant| {
        let who = match grant.principal {
            Principal::Group(AUTHENTICATED | "system:authenticated:oauth") => "every user",
            Principal::Group(SERVICE_ACCOUNTS) => "every service account",
            _ => return None,
        };
        let (own, reaches_host) = score(grant.scc).unwrap_or((i64::MAX, true));
        let is_wide = reaches_host || score("restricted").is_none_or(|(usual, _)| own > usual);
        let scope = if grant.scope().is_empty() {
            "in every namespace".into()
        } else {
            format!("in namespace `{}`", grant.scope())
        };
        let finding = grant.finding(&RULE, format!("{who} may use SCC `{}` {scope}", grant.scc));
        is_wide.then(|| {
            finding.help("grant it to the service accounts that need it; `clearance migrate grants` finds them")
        })
    });
    findings.collect()
}
