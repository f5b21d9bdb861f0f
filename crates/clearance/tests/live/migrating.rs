//! `migrate … --apply`.

use clearance_testkit::{ControlPlane, wait_until};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn labels_are_applied_once_and_never_against_their_proof() {
    let cluster = ControlPlane::builder().start();
    let (admin, kubeconfig) = (cluster.client(), cluster.kubeconfig());
    admin.create_namespace("shop", &json!({}));
    admin.create(&pod("shop", "web", &pod_spec("data", json!({})))).expect_success();
    let shop = || admin.get("/api/v1/namespaces/shop").body["metadata"].clone();
    let label = |mode: &str| shop()["labels"][format!("pod-security.kubernetes.io/{mode}")].clone();

    let reads = json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["list", "patch"]}]);
    allow(&admin, "", "half-blind", account("shop", "default"), reads);
    let blind = clearance(&kubeconfig_of(&cluster, "shop", "default"), "migrate labels --cluster --apply");
    assert!(blind.status == 2 && blind.stderr.contains("a proof needs the whole cluster"), "{}", blind.stderr);
    assert_eq!(clearance(&kubeconfig, "migrate labels . --apply").status, 2);
    assert_eq!(label("warn"), Value::Null);

    let refused = clearance(&kubeconfig, "migrate labels --cluster -n shop --level restricted --apply");
    assert!(refused.status == 1 && refused.stderr.contains("step `enforce` is refused"), "{}", refused.stderr);
    assert_eq!([label("warn"), label("enforce")], [json!("restricted"), Value::Null]);

    clearance(&kubeconfig, "migrate labels --cluster -n shop --apply").expect_success();
    assert_eq!(label("enforce"), "baseline");
    let before = shop();
    clearance(&kubeconfig, "migrate labels --cluster -n shop --apply").expect_success();
    assert_eq!(shop(), before);
}

#[test]
fn a_permissive_binding_that_cannot_be_removed_fails_the_command() {
    let cluster = ControlPlane::builder().start();
    let admin = cluster.client();
    serve_sccs(&admin);
    admin.create(&scc("wide", "RunAsAny", &[])).expect_success();
    admin.create_namespace("shop", &json!({}));
    admin.create(&pod("shop", "web", &pod_spec("data", json!({})))).expect_success();
    allow(&admin, "", "everyone", json!({"kind": "Group", "name": "system:authenticated"}), json!([use_scc("wide")]));
    admin.create_namespace("tools", &json!({}));
    let all_but_delete = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "create", "patch", "bind", "escalate"]}]);
    allow(&admin, "", "migrator", account("tools", "default"), all_but_delete);
    let (migrator, everyone) =
        (kubeconfig_of(&cluster, "tools", "default"), format!("{RBAC}/clusterrolebindings/everyone"));

    let failed = clearance(&migrator, "migrate grants --cluster --apply");
    assert!(
        failed.status == 2 && failed.stderr.contains("cannot delete resource \"clusterrolebindings\""),
        "{}{}",
        failed.stdout,
        failed.stderr
    );
    assert_eq!(admin.get(&everyone).status, 200);

    clearance(&cluster.kubeconfig(), "migrate grants --cluster --apply").expect_success();
    assert_eq!(admin.get(&everyone).status, 404);
    let question = "auth can-i use securitycontextconstraints/wide -n shop --as system:serviceaccount:shop:default";
    wait_until("the workload keeps its SCC", || run_kubectl(&cluster, question).status == 0);
}
