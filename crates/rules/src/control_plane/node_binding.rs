use clearance_access::{
    node_authorizer,
    rbac::{Bound, Permissions, reported_bindings},
};
use clearance_cluster::View;
use clearance_model::{
    access_request::AccessRequest,
    edit::{Change, Edit, Fix},
    rbac::Principal,
};

use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "node-binding-too-broad",
    severity: Severity::Error,
    properties: &[Property::LeftToPeople],
    summary: "A binding gives kubelets what the Node authorizer withholds",
    explanation: "\
The Node authorizer never denies: when it does not allow a request, RBAC is asked next. So if a role that reads \
Secrets is bound to `system:nodes` or to a node's user, one stolen kubelet credential can read them all. Clusters \
created before 1.8 often still bind `system:node` this way.
Remove the subject once every API server has the Node authorizer and every kubelet has a certificate of its own. An \
RBAC rule with `resourceNames` is not reported. The finding is only a warning if the binding exposes no Secrets, \
tokens or running containers.",
    flags: &[],
    bad: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: 'system:node'}
roleRef: {kind: ClusterRole, name: 'system:node'}
subjects:
  - {kind: Group, name: 'system:nodes'}
",
    good: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: 'system:node'}
roleRef: {kind: ClusterRole, name: 'system:node'}
subjects: []
",
    check: Check::Cluster(check),
};

const READS: &[&str] = &["get", "list", "watch"];

/// What the Node authorizer confines: verbs, a core resource, what a grant of them exposes, and how grave that is.
const CONFINED: &[(&[&str], &str, &str, Severity)] = &[
    (READS, "secrets", "read every Secret", Severity::Error),
    (&["create"], "serviceaccounts/token", "ask for any service account's token", Severity::Error),
    (&["create"], "pods/exec", "run commands in any pod", Severity::Error),
    (&["get", "create"], "nodes/proxy", "reach every other kubelet", Severity::Error),
    (READS, "configmaps", "read every ConfigMap", Severity::Warning),
    (READS, "pods", "read every pod", Severity::Warning),
    (READS, "persistentvolumeclaims", "read every claim", Severity::Warning),
    (READS, "persistentvolumes", "read every PersistentVolume", Severity::Warning),
];

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let bounds = reported_bindings(survey.cluster).flat_map(Bound::all_of).filter(|bound| bound.principal.is_kubelet());
    bounds.filter_map(|bound| finding(survey.cluster.view_from(bound.binding), bound)).collect()
}

fn finding<'c>(view: View<'c>, bound: Bound<'c>) -> Option<Finding> {
    let (held, namespace) = (Permissions::through(view, [bound]), bound.binding.namespace());
    let exposures = CONFINED.iter().filter_map(|&(verbs, resource, exposure, severity)| {
        let applies = namespace.is_empty() || !["nodes/proxy", "persistentvolumes"].contains(&resource);
        let requests = verbs.iter().map(|verb| AccessRequest::new(verb, "", resource));
        let mut withheld = requests.filter(|request| applies && !node_authorizer::is_common(view, request));
        withheld.find_map(|request| held.grants(&request).next()).map(|grant| (exposure, severity, grant))
    });
    let exposures: Vec<_> = exposures.collect();
    let (worst, severity, grant) = *exposures.first()?;
    let who = if let Principal::User(user) = bound.principal { format!("`{user}`") } else { "any kubelet".into() };
    let scope = if namespace.is_empty() { "the cluster".into() } else { format!("namespace `{namespace}`") };
    let message = format!("{who} may {worst} in {scope}, whatever the Node authorizer says");
    let removal = Edit { place: bound.place(), change: Change::Remove };
    let mut finding = Finding::new(&RULE, bound.binding, bound.place().route, message)
        .severity(severity)
        .label(format!("gets {}", bound.binding.role_ref))
        .related(grant.rule_place(), format!("{} allows it", grant.source.full_name()))
        .help("remove this subject, once every API server has the Node authorizer")
        .fix(Fix { edits: vec![removal], risk: Some("kubelets whose certificate is not a node's lose their access") });
    if exposures.len() > 1 {
        let others: Vec<_> = exposures[1..].iter().map(|(exposure, ..)| *exposure).collect();
        finding = finding.note(format!("it may also {}", others.join(", ")));
    }
    Some(finding)
}
