//! The webhook as an HTTPS server: readiness, limits, renewal and shutdown.

use std::{fs, net::TcpStream};

use clearance_testkit::{Client, ControlPlane, test, wait_until};
use serde_json::{Value, json};

use crate::{
    support::*,
    webhook::{rewriting, write_keys},
};

fn review(object: Value) -> Value {
    let kind = json!({"group": "", "version": "v1", "kind": "Pod"});
    json!({"request": {"uid": "7", "kind": kind, "namespace": "shop", "operation": "CREATE", "userInfo": {}, "object": object}})
}

#[test]
fn it_serves_only_what_it_knows_and_stops_gracefully() {
    let cluster = ControlPlane::builder().start();
    let admin = cluster.client();
    admin.create_namespace("shop", &json!({}));
    let certificate = write_keys(cluster.folder());
    let arguments = "serve --tls-cert tls.crt --tls-key tls.key --mode enforce --shutdown-delay 6";
    let mut daemon = Daemon::start(&kubeconfig_of(&cluster, "shop", "default"), arguments);
    let url = format!("https://127.0.0.1:{}", daemon.port);
    let trusting = |certificate: &rcgen::Certificate| Client::new(url.clone(), certificate.der(), String::new());
    let (client, question) = (trusting(&certificate), review(pod("shop", "reports", &rewriting())));

    daemon.await_log(r#"cannot list resource \"persistentvolumeclaims\""#);
    assert_eq!(["/healthz", "/readyz", "/other"].map(|path| client.get(path).status), [200, 503, 404]);
    assert_eq!(client.post("/validate", &question).status, 503);

    // It may not watch, so it learns of the claim only by asking.
    let rules = json!([{"apiGroups": ["", "storage.k8s.io"], "verbs": ["get", "list"],
        "resources": ["namespaces", "persistentvolumeclaims", "persistentvolumes", "storageclasses", "csidrivers"]}]);
    allow(&admin, "", "reader", account("shop", "default"), rules);
    wait_until("it is ready", || client.answers("/readyz"));
    create_storage(&admin);
    admin.create(&claim("shop", "data")).expect_success();
    let answer = client.post("/validate", &question).expect_success();
    assert_eq!((&answer["response"]["uid"], &answer["response"]["allowed"]), (&json!("7"), &json!(false)));
    let metrics = client.get("/metrics").body.to_string();
    assert!(
        metrics.contains(r#"reviews_total{outcome=\"denied\"} 1"#)
            && metrics.contains(r#"lookups_total{result=\"answered\"} 1"#)
    );

    admin.delete(&format!("{RBAC}/clusterrolebindings/reader")).expect_success();
    let unknown = review(pod("shop", "reports", &pod_spec("absent", json!({"fsGroup": 1}))));
    wait_until("a failed lookup is told", || {
        client.post("/validate", &unknown).body.to_string().contains("could not be looked up")
    });

    for malformed in [json!("text"), json!({"request": {}}), review(json!({"spec": {"containers": 7}}))] {
        assert_eq!(client.post("/validate", &malformed).status, 400);
    }
    assert_eq!(client.get("/validate").status, 405);
    // The server may close the connection before the client has sent it all.
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        trusting(&certificate).post("/validate", &json!("x".repeat(8 << 20)))
    }))
    .ok();
    daemon.await_log("the limit is 7 MiB");

    let idle: Vec<_> = (0..400).map(|_| TcpStream::connect(("127.0.0.1", daemon.port)).unwrap()).collect();
    assert!(trusting(&certificate).answers("/healthz"));
    let is_open = |stream: &&TcpStream| stream.set_nonblocking(true).and_then(|()| stream.peek(&mut [0])).is_err();
    wait_until("the surplus is closed", || idle.iter().filter(is_open).count() < 256);
    assert!(is_open(&&idle[399]));
    drop(idle);

    fs::write(cluster.folder().join("tls.key"), "half written").unwrap();
    daemon.await_log("keeping the old certificate");
    assert!(trusting(&certificate).answers("/healthz"));
    let renewed = trusting(&write_keys(cluster.folder()));
    wait_until("the new certificate is served", || renewed.answers("/healthz"));

    daemon.terminate();
    daemon.await_log("stopping");
    assert_eq!((renewed.get("/readyz").status, renewed.post("/validate", &question).status), (503, 200));
    assert!(daemon.child.wait().unwrap().success());
}

#[test]
fn a_configuration_that_cannot_work_is_refused_at_the_start() {
    let folder = tempfile::tempdir().unwrap();
    let cases = [
        ("rules: {fsgroup-conflict: error}", "one workload at a time"),
        ("webhook: {waivers: {fsgroup-shard-volume: [a]}}", "the nearest is `fsgroup-shared-volume`"),
        ("webhook: {mode: deny}", "webhook.mode"),
    ];
    for (config, words) in cases {
        fs::write(folder.path().join("config.yaml"), format!("version: 1\n{config}")).unwrap();
        let run = clearance(
            &folder.path().join("none"),
            "serve --tls-cert a --tls-key b --config config.yaml --listen 127.0.0.1:0",
        );
        assert!(run.status == 2 && run.stderr.contains(words), "{}", run.stderr);
    }
}
