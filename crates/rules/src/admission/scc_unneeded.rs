//! No workload of a subject needs the SCC that it was granted.

use clearance_access::rbac::{Permissions, is_whole};
use clearance_model::{
    access_request::AccessRequest,
    rbac::{Principal, RBAC_GROUP},
    security_policy::PolicyKind,
    user::{SERVICE_ACCOUNTS, User},
    wording::ticked,
};
use foldhash::HashMap;

use crate::{
    admission::{scc_grants, scc_grants::SccGrant},
    finding::{Check, Finding, Property, Rule, Severity},
    survey::{Judged, Survey},
};

pub static RULE: Rule = Rule {
    name: "scc-unneeded-grant",
    severity: Severity::Warning,
    properties: &[Property::NeedsAll(&[
        "Pod",
        "Deployment",
        "StatefulSet",
        "DaemonSet",
        "CronJob",
        "Role",
        "RoleBinding",
    ])],
    summary: "No workload of a subject needs the SCC that it was granted",
    explanation: "\
A more restrictive SCC would admit every known workload of the subject. A manifest does not show whether an image must
start as root, so test before you take `anyuid` away. A subject with no known workload is reported only if the facts
are a whole cluster's. A service account that may create workloads or role bindings, as an operator does, is never
reported.
",
    flags: &["--platform", "openshift"],
    bad: "
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:openshift:scc:privileged'}
subjects: [{kind: ServiceAccount, name: default}]
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  securityContext: {runAsUser: 1001}
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: web, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: 'system:openshift:scc:nonroot-v2'}
subjects: [{kind: ServiceAccount, name: default}]
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  securityContext: {runAsUser: 1001}
  containers: [{name: web, image: web}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let grants =
        if survey.cluster.settings.openshift().is_some() { scc_grants::all(survey.cluster) } else { Vec::new() };
    if grants.is_empty() {
        return Vec::new();
    }
    let mut by_account: HashMap<_, Vec<_>> = HashMap::default();
    for judged in &survey.judged {
        let namespace = judged.workload.namespace();
        for account in [Some(judged.workload.pod.service_account()), None] {
            by_account.entry((namespace, account)).or_default().push(judged);
        }
    }
    // Many bindings may give the same, and each answer takes all of an account's workloads and bindings.
    let (mut operators, mut answers) = (HashMap::default(), HashMap::default());
    let findings = grants.iter().filter_map(|grant| {
        let (namespace, account) = match grant.principal {
            Principal::ServiceAccount { namespace, name } => (namespace, Some(name)),
            Principal::Group(group) => (group.strip_prefix(SERVICE_ACCOUNTS)?.strip_prefix(':')?, None),
            Principal::User(_) => return None,
        };
        let workloads = by_account.get(&(namespace, account)).map_or(&[][..], Vec::as_slice);
        let is_operator =
            |name| *operators.entry((namespace, name)).or_insert_with(|| acts_for_others(survey, namespace, name));
        if (workloads.is_empty() && !is_whole(survey.cluster)) || account.is_some_and(is_operator) {
            return None;
        }
        let question = (namespace, account, grant.scc, grant.scope());
        Some(unneeded(grant, answers.entry(question).or_insert_with(|| enough(survey, grant, workloads)).as_ref()?))
    });
    findings.collect()
}

/// Whether the account may need an SCC for pods or grants that it creates.
fn acts_for_others(survey: &Survey<'_>, namespace: &str, name: &str) -> bool {
    let held = Permissions::of(survey.cluster.view(), &User::service_account(namespace, name), namespace);
    let made = [("", "pods"), ("apps", "deployments"), ("apps", "daemonsets"), (RBAC_GROUP, "rolebindings")];
    made.into_iter().any(|(group, resource)| held.allow(&AccessRequest::new("create", group, resource)))
}

/// The SCCs that would do for `workloads`, unless one of them needs the granted one.
fn enough<'c>(survey: &Survey<'_>, grant: &SccGrant<'_>, workloads: &[&Judged<'c>]) -> Option<Vec<&'c str>> {
    let scc = survey.cluster.facts.sccs.get(None, "", grant.scc).filter(|scc| !scc.name().starts_with("restricted"))?;
    let mut enough = Vec::new();
    for judged in
        workloads.iter().filter(|judged| grant.scope().is_empty() || grant.scope() == judged.workload.namespace())
    {
        let is_known_in_part = judged.workload.built().is_some_and(|built| !built.unknown.is_empty());
        if is_known_in_part || judged.trace.required_scc() == Some(grant.scc) {
            return None;
        }
        let least = judged.trace.verdict_of(PolicyKind::Scc)?.least_admitting(judged.view)?;
        // A custom SCC is often narrower than its score says.
        let is_needed = least.permissiveness() >= scc.permissiveness()
            || (!scc.origin.is_built_in() && !least.name().starts_with("restricted"));
        if is_needed && judged.trace.verdict_of(PolicyKind::Scc)?.submitted.satisfies(scc) {
            return None;
        }
        enough.push(least.name());
    }
    enough.sort_unstable();
    enough.dedup();
    Some(enough)
}

fn unneeded(grant: &SccGrant<'_>, enough: &[&str]) -> Finding {
    let finding = grant.finding(&RULE, format!("no workload of {} needs SCC `{}`", grant.principal, grant.scc));
    match enough.is_empty() {
        true => finding.label("it runs no workload here").help("remove the grant"),
        false => finding
            .help(format!("its workloads' manifests need only {}; test that no image needs more", ticked(enough))),
    }
}
