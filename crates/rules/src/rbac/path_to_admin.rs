use clearance_access::{EscalationRight, PathStep, PathsToAdmin, rbac};
use clearance_cluster::Cluster;
use itertools::Itertools;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "path-to-cluster-admin",
    severity: Severity::Warning,
    properties: &[],
    summary: "A role lets its holder become cluster-admin",
    explanation: "\
Some permissions lead to others: `escalate` or `bind` on ClusterRoles, `impersonate`, `nodes/proxy`, creating a token \
for a more powerful service account, and creating a workload in such an account's namespace. The finding shows each \
step from the holder to full control.
Limit the rule with `resourceNames`, bind it in fewer namespaces, or move the powerful account to a namespace of its \
own. A binding that openly grants everything, such as one to `cluster-admin`, is not reported. Most operators may \
create workloads in every namespace; that is reported only if the input itself makes a service account cluster-admin.",
    flags: &[],
    bad: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: operator}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: shop}]
",
    good: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: operator}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], verbs: [create]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [view]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: shop}]
",
    check: Check::Cluster(check),
};

/// How many steps of a path are shown.
const STEPS: usize = 8;

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let cluster = survey.cluster;
    if rbac::reported_bindings(cluster).next().is_none() {
        return Vec::new();
    }
    let paths = PathsToAdmin::new(cluster.view());
    let telling = paths.starts().filter(|step| is_telling(step, &paths));
    let in_order = telling.sorted_by_key(|step| step.grant.bound.place());
    in_order.map(|step| finding(cluster, step, &paths)).collect()
}

fn is_telling<'c>(first: &PathStep<'c>, paths: &PathsToAdmin<'c>) -> bool {
    let is_stock = |step: &PathStep<'_>| rbac::is_stock(step.grant.bound.binding);
    match first.escalation_right {
        _ if is_stock(first) => false,
        EscalationRight::Everything => false,
        // NodeRestriction limits these, and a kubelet's bindings have a rule of their own.
        EscalationRight::CreateToken | EscalationRight::CreateWorkload if first.grant.bound.principal.is_kubelet() => {
            false
        }
        // Nearly every operator creates workloads in any namespace, and so beside the cluster's own controllers.
        EscalationRight::CreateWorkload if first.grant.namespace().is_empty() => {
            let next = paths.path(first.grant.bound.principal).nth(1);
            next.is_some_and(|next| next.escalation_right == EscalationRight::Everything && !is_stock(next))
        }
        _ => true,
    }
}

fn finding<'c>(cluster: &Cluster, first: &PathStep<'c>, paths: &PathsToAdmin<'c>) -> Finding {
    let (grant, holder) = (first.grant, first.grant.bound.principal);
    let message = format!("{holder} can become cluster-admin");
    let finding = if cluster.is_reported(grant.source.origin) && !rbac::is_stock(grant.source) {
        Finding::new(&RULE, grant.source, grant.rule_place().route, message)
            .related(grant.bound.place(), grant.to_string())
    } else {
        Finding::new(&RULE, grant.bound.binding, grant.bound.place().route, message).note(grant.to_string())
    };
    let help = match first.escalation_right {
        EscalationRight::NodeProxy => {
            "use `nodes/metrics`, `nodes/stats` or `nodes/log`, which reach only that part of the kubelet"
        }
        EscalationRight::CreateWorkload => "keep the stronger account in a namespace where this role is not bound",
        EscalationRight::Escalate => "drop `escalate`, and give the holder the permissions that it grants",
        _ => "limit the rule with `resourceNames`",
    };
    // Where the next step is a finding itself, mending that one mends this too.
    let is_derived = paths.path(holder).nth(1).is_some_and(|next| is_telling(next, paths));
    let finding = if is_derived { finding.severity(Severity::Note) } else { finding };
    let later = paths.path(holder).skip(1).take(STEPS);
    later.fold(finding.label(first.to_string()).help(help), |finding, step| {
        finding.related(step.grant.bound.place(), format!("then {step}"))
    })
}
