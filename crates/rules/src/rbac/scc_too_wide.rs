//! A role gives every SCC, or gives an operator `privileged` where its pods need less.

use clearance_access::rbac::Grant;
use clearance_cluster::RBAC_KINDS;
use clearance_model::{
    edit::{Change, Edit, Fix},
    rbac::PolicyRule,
    security_policy::PolicyKind,
    wording::ticked,
};
use itertools::Itertools;
use serde_json::json;

use super::wide_scc_use::{self, PRIVILEGED};
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::{Judged, Survey},
};

pub static RULE: Rule = Rule {
    name: "scc-use-too-wide",
    severity: Severity::Warning,
    properties: &[Property::LeftToPeople, Property::NeedsAll(&RBAC_KINDS)],
    summary: "A role gives `use` on every SCC, or on `privileged` where an operator's pods need less",
    explanation: "\
A rule without `resourceNames` grants every SCC, including `privileged` and any SCC that is added later. Whoever can \
run a pod as the rule's holder can take over a node.
On OpenShift the finding names the SCCs that are really needed: by the holder's own pods and, for an operator, by the \
pods of its custom resources. Pass one custom resource of each kind that the operator serves, so that no needed SCC is \
missed.",
    flags: &["--platform", "openshift"],
    bad: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: agent, namespace: shop}
rules:
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], verbs: [use]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: agent, namespace: shop}
roleRef: {kind: Role, name: agent}
subjects: [{kind: ServiceAccount, name: agent}]
---
apiVersion: v1
kind: Pod
metadata: {name: agent, namespace: shop}
spec:
  serviceAccountName: agent
  containers: [{name: agent, image: agent, securityContext: {runAsUser: 1001}}]
",
    good: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: agent, namespace: shop}
rules:
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [nonroot-v2], verbs: [use]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: agent, namespace: shop}
roleRef: {kind: Role, name: agent}
subjects: [{kind: ServiceAccount, name: agent}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let grants = wide_scc_use::grants(survey.cluster);
    if grants.is_empty() {
        return Vec::new();
    }
    let workloads = wide_scc_use::workloads(survey);
    // A rule of the user's own must do for all who hold it. One of the platform's is replaced for each subject.
    let place = |grant: &Grant<'_>| {
        if survey.cluster.is_reported(grant.source.origin) { grant.rule_place() } else { grant.bound.place() }
    };
    let by_place = grants.iter().into_group_map_by(|grant| place(grant)).into_values();
    let findings = by_place.filter_map(|grants| {
        let of_holders = grants.iter().map(|grant| grant.bound.principal).unique().map(|holder| workloads.get(&holder));
        let known: Option<Vec<_>> = of_holders.collect();
        finding(survey, grants[0], known.map(|all| all.into_iter().flatten().copied().collect_vec()).as_deref())
    });
    findings.sorted_by_key(|finding| finding.label.place.clone()).collect()
}

fn finding(survey: &Survey<'_>, grant: &Grant<'_>, workloads: Option<&[&Judged<'_>]>) -> Option<Finding> {
    let (holder, needed) = (grant.bound.principal, workloads.and_then(wide_scc_use::needed));
    let is_operator = workloads.is_some_and(|all| all.iter().any(|judged| judged.workload.operated.is_some()));
    let message = match &needed {
        _ if grant.rule().resource_names.is_empty() => format!("{holder} may use every SCC"),
        // For other holders there is `scc-unneeded-grant`.
        Some(needed) if is_operator && !needed.contains(&PRIVILEGED) => {
            format!("{holder} may use SCC `{PRIVILEGED}`, and its pods need less")
        }
        _ => return None,
    };
    let is_own = survey.cluster.is_reported(grant.source.origin);
    let finding = match is_own {
        true => Finding::new(&RULE, grant.source, grant.rule_place().route, message)
            .related(grant.bound.place(), grant.to_string()),
        false => Finding::new(&RULE, grant.bound.binding, grant.bound.place().route, message),
    };
    let least = PolicyRule::least_for(&PolicyKind::Scc.use_request());
    let narrower = |names: &[&str]| PolicyRule {
        resource_names: names.iter().copied().map(Into::into).collect(),
        ..least.clone()
    };
    Some(match needed.as_deref() {
        None => finding.help(format!("name the SCCs that its pods need: {}", narrower(&["NAME"]))),
        Some([]) => finding
            .label("no pod in the input needs this grant")
            .help("remove the grant, unless it is for pods that are not in the input"),
        Some(needed) => {
            let is_only_that = is_own && PolicyRule { resource_names: Vec::new(), ..grant.rule().clone() } == least;
            let edits = vec![Edit {
                place: grant.source.place(grant.rule_place().route.to("resourceNames")),
                change: Change::Set(json!(needed)),
            }];
            let fix =
                is_only_that.then_some(Fix { edits, risk: Some("a pod that is not in the input may lose its SCC") });
            finding
                .label(format!("the pods in the input need {}", ticked(needed)))
                .help(format!("use the rule {}", narrower(needed)))
                .fix(fix)
        }
    })
}
