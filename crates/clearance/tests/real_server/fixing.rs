//! What `fix` proposes works on a real server.

use clearance_manifest::objects_in;
use clearance_testkit::{ControlPlane, test};
use serde_json::json;

use crate::support::{advice, fix, random::random_pods};

#[test]
fn a_real_server_admits_what_was_fixed() {
    let cluster = ControlPlane::builder().start();
    let client = cluster.client();
    client.create_namespace("shop", &json!({"pod-security.kubernetes.io/enforce": "restricted"}));
    let run = fix("--level restricted --kube-version 1.34", &random_pods(120));
    let mut admitted = 0;
    for mut pod in objects_in(&run.stdout) {
        let is_left = run.stderr.contains(&format!("left Pod shop/{} ", pod["metadata"]["name"].as_str().unwrap()));
        pod["spec"]["serviceAccountName"] = json!("default");
        let answer = client.dry_run().create(&pod);
        assert_eq!(answer.is_success(), !is_left, "{pod}: {}", answer.message());
        admitted += usize::from(!is_left);
    }
    assert!(admitted > 40, "{admitted}");
}

#[test]
fn the_rules_from_a_real_server_s_refusals_cure_them() {
    let cluster = ControlPlane::builder().start();
    let admin = cluster.client();
    admin.create_namespace("shop", &json!({}));
    let operator = admin.impersonating("system:serviceaccount:shop:operator", &[]).dry_run();
    let rules = json!([{"apiGroups": ["", "apps"], "resources": ["pods/log"], "resourceNames": ["web"], "verbs": ["get", "list"]}]);
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "reader", "namespace": "shop"}, "rules": rules});
    for expected in ["cannot create resource", "attempting to grant"] {
        clearance_testkit::wait_until(expected, || operator.create(&role).message().contains(expected));
        let log = json!({"level": "error", "error": operator.create(&role).message()}).to_string();
        objects_in(&advice(&log)).iter().for_each(|object| drop(admin.create(object).expect_success()));
    }
    clearance_testkit::wait_until("the role can be created", || operator.create(&role).is_success());
}
