//! An SCC lists a subject in its own `users` or `groups`.

use clearance_model::{data::openshift::default_scc, version::OpenShiftVersion};

use crate::{
    admission::scc_grants,
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "scc-listed-subject",
    severity: Severity::Warning,
    properties: &[],
    summary: "An SCC lists a subject in its own `users` or `groups`",
    explanation: "\
An entry in an SCC's `users` or `groups` applies in every namespace, is invisible to RBAC audits and
`oc adm policy who-can`, and outlives the account that it names. In a default SCC the entry can also be lost in an
upgrade, so the finding is a warning. In an SCC of your own it is a note. Grant `use` with a Role and a RoleBinding
instead.
",
    flags: &["--platform", "openshift"],
    bad: "
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: reports}
runAsUser: {type: RunAsAny}
seLinuxContext: {type: MustRunAs}
users: ['system:serviceaccount:shop:web']
",
    good: "
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {name: reports}
runAsUser: {type: RunAsAny}
seLinuxContext: {type: MustRunAs}
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let findings = scc_grants::listed(survey.cluster).map(|grant| {
        let is_default = default_scc(OpenShiftVersion::NEWEST, grant.scc).is_some();
        grant
            .finding(
                &RULE,
                format!("{} is written into the `users` or `groups` of SCC `{}`", grant.principal, grant.scc),
            )
            .severity(if is_default { Severity::Warning } else { Severity::Note })
            .help("grant `use` with a Role and a RoleBinding; `clearance migrate grants` writes them")
    });
    findings.collect()
}
