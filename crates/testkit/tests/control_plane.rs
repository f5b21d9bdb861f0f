use std::process::Command;

use clearance_testkit::{ControlPlane, kubectl, test, wait_until};
use serde_json::json;

#[test]
fn serves_impersonates_warns_and_survives_a_restart() {
    let mut cluster = ControlPlane::builder().controllers(&["clusterrole-aggregation"]).start();
    let client = cluster.client();
    client.create_namespace("shop", &json!({"pod-security.kubernetes.io/warn": "restricted"}));
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"containers": [{"name": "web", "image": "web"}]}});

    assert_eq!(client.impersonating("dev", &["developers"]).create(&pod).status, 403);
    let tried = client.dry_run().create(&pod);
    assert!(tried.warnings[0].starts_with("would violate PodSecurity \"restricted:latest\""), "{tried:?}");
    assert_eq!(client.get(&client.path(&pod)).status, 404);

    client.create(&pod).expect_success();
    wait_until("`view` is aggregated", || {
        client.get("/apis/rbac.authorization.k8s.io/v1/clusterroles/view").body["rules"].is_array()
    });
    cluster.restart_with("--authorization-mode=AlwaysAllow");
    client.impersonating("dev", &[]).get(&client.path(&pod)).expect_success();

    let listed = Command::new(kubectl())
        .args(["get", "pods", "--namespace=shop", "--output=name", "--cache-dir"])
        .arg(cluster.folder())
        .env("KUBECONFIG", cluster.kubeconfig())
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&listed.stdout), "pod/web\n");
}
