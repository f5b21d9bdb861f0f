//! The controller does its work as cluster-admin, and then again under the roles from its audit log.

use std::fs;

use clearance_testkit::{ControlPlane, test, wait_until};
use serde_json::json;

use crate::{controller::grant, support::*};

/// Two grants come, their binding is repaired, and they go.
fn work(cluster: &ControlPlane, round: &str) {
    let (admin, arguments) =
        (cluster.client(), "controller --cluster-role workspace --lease-namespace ops --lease-duration 2");
    let mut controller = Daemon::start(&kubeconfig_of(cluster, "ops", "default"), arguments);
    let specs = [
        ("scc", json!({"serviceAccount": round, "scc": "anyuid"})),
        ("role", json!({"serviceAccount": round, "clusterRole": "workspace"})),
    ];
    let grants =
        specs.map(|(name, spec)| admin.create(&grant("shop", &format!("{round}-{name}"), spec)).expect_success());
    let is_ready = |grant| {
        let conditions = admin.get(&admin.path(grant)).body["status"]["conditions"].take();
        items(&conditions).iter().any(|one| one["type"] == "Ready" && one["status"] == "True")
    };
    wait_until("both are granted", || grants.iter().all(is_ready));
    let binding = format!("{RBAC}/namespaces/shop/rolebindings/clearance:scc:anyuid");
    admin.patch(&binding, &json!({"subjects": [account("shop", "intruder")]})).expect_success();
    wait_until("the binding is repaired", || admin.get(&binding).body["subjects"][0]["name"] == round);
    grants.iter().for_each(|grant| drop(admin.delete(&admin.path(grant)).expect_success()));
    wait_until("all is gone", || {
        grants.iter().map(|grant| admin.path(grant)).chain([binding.clone()]).all(|path| admin.get(&path).status == 404)
    });
    controller.terminate();
    assert!(controller.child.wait().unwrap().success());
}

#[test]
fn the_controller_does_the_same_work_under_the_roles_from_its_log() {
    let folder = tempfile::tempdir().unwrap();
    let (policy, log) = (folder.path().join("policy.yaml"), folder.path().join("audit.log"));
    let rules = json!([{"level": "Request", "userGroups": ["system:serviceaccounts"]}]);
    fs::write(&policy, json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}).to_string()).unwrap();
    let cluster = (ControlPlane::builder().flag(format!("--audit-policy-file={}", policy.display())))
        .flag(format!("--audit-log-path={}", log.display()))
        .flag("--enable-admission-plugins=OwnerReferencesPermissionEnforcement")
        .start();
    let admin = cluster.client();
    run_kubectl(&cluster, &format!("apply -f {}", chart().join("crds").display())).expect_success();
    ["ops", "shop"].into_iter().for_each(|name| admin.create_namespace(name, &json!({})));
    let workspace = json!({"rules": [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]});
    admin.create(&rbac("ClusterRole", "", "workspace", workspace)).expect_success();
    let everything =
        json!({"roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}, "subjects": [account("ops", "default")]});
    let old = admin.create(&rbac("ClusterRoleBinding", "", "everything", everything)).expect_success();
    work(&cluster, "first");

    let plan =
        clearance(&cluster.kubeconfig(), &format!("migrate rbac --cluster --apply --audit-log {}", log.display()))
            .expect_success();
    let account = admin.impersonating("system:serviceaccount:ops:default", &[]);
    wait_until("the old binding is gone", || {
        admin.get(&admin.path(&old)).status == 404 && account.get("/api/v1/secrets").status == 403
    });
    assert!(!plan.contains("\"*\"") && !plan.contains("escalate"), "{plan}");
    let before = fs::read_to_string(&log).unwrap().len();
    work(&cluster, "second");
    let text = fs::read_to_string(&log).unwrap();
    let refused: Vec<_> = text[before..].lines().filter(|line| line.contains("\"code\":403")).collect();
    assert!(refused.is_empty(), "{refused:#?}\n{plan}");
}
