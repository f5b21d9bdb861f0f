//! What `check --against` makes of a change.

use clearance_manifest::Input;
use clearance_run::{Loaded, Report};
use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{pod, stream};

/// The object and the message of each finding on the change itself.
fn changes(facts: &[Value], before: &[Value], after: &[Value]) -> Vec<String> {
    let input = |objects| vec![Input::Bytes { name: "objects".into(), bytes: stream(objects).into() }];
    let [before, after] = [before, after].map(|objects| Loaded::read(Default::default(), input(facts), input(objects)));
    let report = Report::with(&after, Some(&before), &Default::default(), clearance_rules::Edits::Kept);
    let found = report.findings.iter().filter(|one| one.rule.name.starts_with("change-"));
    found.map(|one| format!("{}: {}", one.object, one.message)).collect()
}

#[test]
fn a_driver_s_new_policy_names_the_workloads_among_the_facts() {
    let driver = |policy: &str| {
        let spec = json!({"fsGroupPolicy": policy});
        [json!({"apiVersion": "storage.k8s.io/v1", "kind": "CSIDriver", "metadata": {"name": "files"}, "spec": spec})]
    };
    let running = [pod(json!({
        "securityContext": {"fsGroup": 2000},
        "volumes": [{"name": "data", "csi": {"driver": "files"}}],
        "containers": [{"name": "web", "image": "web", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}],
    }))];
    let files = "the group of every file on volume `data` of Pod `web`";
    assert_eq!(
        changes(&running, &driver("None"), &driver("File")),
        [format!("CSIDriver files: the kubelet starts to change {files}")]
    );
    assert_eq!(changes(&running, &[], &driver("File")), [format!("CSIDriver files: the kubelet will change {files}")]);
    assert!(changes(&running, &driver("File"), &driver("File")).is_empty());
}

fn binding(role: &str, kind: &str, name: &str) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "RoleBinding",
        "metadata": {"name": name, "namespace": "shop"},
        "roleRef": {"kind": "ClusterRole", "name": role},
        "subjects": [{"kind": kind, "name": name}],
    })
}

#[test]
fn an_account_gains_nothing_that_its_group_held() {
    let (own, of_group) =
        (binding("view", "ServiceAccount", "web"), binding("view", "Group", "system:serviceaccounts:shop"));
    assert_eq!(changes(&[], &[], std::slice::from_ref(&own)).len(), 1);
    assert!(changes(&[of_group], &[], &[own]).is_empty());
}

#[test]
fn a_new_binding_to_an_unknown_role_is_not_passed_over() {
    let bound = [binding("operator", "User", "jo")];
    let expected =
        "RoleBinding shop/jo: User jo gains, in namespace `shop`: ClusterRole operator, whose rules are unknown";
    assert_eq!(changes(&[], &[], &bound), [expected]);
    assert!(changes(&[], &bound, &bound).is_empty());
}

#[test]
fn a_change_to_a_secret_alone_names_the_pod_that_needs_it() {
    let secret =
        |key: &str| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {key: "x"}});
    let env = json!([{"name": "X", "valueFrom": {"secretKeyRef": {"name": "db", "key": "user"}}}]);
    let spec = json!({"containers": [{"name": "web", "image": "web", "env": env}]});
    let user = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec});
    let (facts, before) = ([user.clone()], [secret("user")]);
    assert_eq!(
        changes(&facts, &before, &[secret("name")]),
        ["Pod default/web: after the change, Pod `web` will not start: couldn't find key user in Secret default/db"]
    );
    let removed = ["Pod default/web: the change removes Secret `db`, and Pod `web` cannot start without it"];
    assert_eq!(changes(&[], &[user.clone(), secret("user")], &facts), removed);
    let spec = json!({"encryptedData": {"user": "x"}});
    let sealed =
        json!({"apiVersion": "bitnami.com/v1alpha1", "kind": "SealedSecret", "metadata": {"name": "db"}, "spec": spec});
    assert_eq!(changes(&facts, &before, &[sealed]), [""; 0]);
}
