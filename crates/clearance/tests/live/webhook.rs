//! The webhook behind a real API server, under the chart's own RBAC.

use std::{fs, path::Path};

use clearance_testkit::{Client, ControlPlane, Response, test, wait_until};
use data_encoding::BASE64;
use serde_json::{Value, json};

use crate::support::*;

/// Writes a new certificate and its key, and returns the certificate.
pub fn write_keys(folder: &Path) -> rcgen::Certificate {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    fs::write(folder.join("tls.crt"), issued.cert.pem()).unwrap();
    fs::write(folder.join("tls.key"), issued.signing_key.serialize_pem()).unwrap();
    issued.cert
}

/// Starts the webhook as the chart's account, points the chart's registration at it, and waits until it is asked.
pub fn start(cluster: &ControlPlane, config: &Value, flags: &str) -> Daemon {
    let (admin, certificate) = (cluster.client(), write_keys(cluster.folder()));
    fs::write(cluster.folder().join("config.json"), config.to_string()).unwrap();
    let arguments = format!("serve --tls-cert tls.crt --tls-key tls.key --config config.json {flags}");
    let mut daemon = Daemon::start(&kubeconfig_of(cluster, "clearance", "clearance-webhook"), arguments.trim());
    daemon.await_log("the facts have synced");
    let path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/clearance-webhook";
    let mut registration = admin.get(path).expect_success();
    let url = format!("https://127.0.0.1:{}/validate", daemon.port);
    registration["webhooks"][0]["clientConfig"] =
        json!({"url": url, "caBundle": BASE64.encode(certificate.pem().as_bytes())});
    registration["webhooks"][0]["failurePolicy"] = "Fail".into();
    admin.put(path, &registration).expect_success();
    let probe = deployment("default", "probe", &pod_spec("absent", json!({"fsGroup": 1})));
    wait_until("the webhook is asked", || {
        admin.dry_run().create(&probe);
        daemon.log().contains("probe")
    });
    daemon
}

pub fn rewriting() -> Value {
    pod_spec("data", json!({"fsGroup": 2000}))
}

#[track_caller]
pub fn assert_denied(response: &Response, rule: &str) {
    assert!(response.status == 403 && response.message().contains(&format!("[{rule}]")), "{response:?}");
}

fn namespace_with_claim(admin: &Client, name: &str, labels: Value) {
    admin.create_namespace(name, &labels);
    admin.create(&claim(name, "data")).expect_success();
}

#[test]
fn the_fs_group_pod_is_refused_and_the_cured_one_is_admitted() {
    let cluster = ControlPlane::builder().start();
    let admin = cluster.client();
    create_storage(&admin);
    install(&cluster, "openshift=false");
    let config = json!({
        "version": 1,
        "rules": {"pod-security-warn": "error"},
        "volumes": {"protected": [{"claims": ["archive"], "require-read-only": true}]},
        "webhook": {
            "mode": "enforce", "namespaces": {"pinned": "enforce"}, "waivers": {"fsgroup-shared-volume": ["trusted"]},
            "exempt": {"namespaces": ["legacy"], "users": ["backup"]},
        },
    });
    let mut webhook = start(&cluster, &config, "");

    // Each namespace and claim is a moment old.
    for index in 0..10 {
        let namespace = format!("new-{index}");
        namespace_with_claim(&admin, &namespace, json!({}));
        assert_denied(&admin.create(&pod(&namespace, "reports", &rewriting())), "fsgroup-shared-volume");
    }
    namespace_with_claim(&admin, "shop", json!({}));
    let refusal = admin.create(&deployment("shop", "reports", &rewriting()));
    assert!(refusal.message().contains("spec.template.spec.securityContext.fsGroup"), "{refusal:?}");
    assert!(refusal.message().contains("use `supplementalGroups: [2000]`"));
    let cured = admin.create(&pod("shop", "reports", &pod_spec("data", json!({"supplementalGroups": [2000]}))));
    assert!(cured.is_success() && cured.warnings.is_empty(), "{cured:?}");

    admin.create(&claim("shop", "archive")).expect_success();
    let mut reader = pod_spec("archive", json!({}));
    assert_denied(&admin.create(&pod("shop", "reader", &reader)), "protected-volume");
    reader["containers"][0]["volumeMounts"][0]["readOnly"] = true.into();
    admin.create(&pod("shop", "reader", &reader)).expect_success();
    let debugger = json!({"name": "debug", "image": "app", "volumeMounts": [{"name": "data", "mountPath": "/data"}]});
    let patch = json!({"spec": {"ephemeralContainers": [debugger]}});
    assert_denied(&admin.patch("/api/v1/namespaces/shop/pods/reader/ephemeralcontainers", &patch), "protected-volume");

    let early = admin.create(&pod("shop", "early", &pod_spec("later", json!({"fsGroup": 2000}))));
    assert!(
        early.is_success() && early.warnings[0].contains("PersistentVolumeClaim `later` was not found"),
        "{early:?}"
    );

    let modes = [("told", "warn", 201, true), ("quiet", "audit", 201, false), ("slip", "wran", 403, false)];
    for (name, mode, status, warns) in
        modes.into_iter().chain([("pinned", "audit", 403, false), ("legacy", "enforce", 201, false)])
    {
        namespace_with_claim(&admin, name, json!({"clearance.dev/mode": mode}));
        let response = admin.create(&pod(name, "reports", &rewriting()));
        assert_eq!((response.status, !response.warnings.is_empty()), (status, warns), "{name}: {response:?}");
    }
    webhook.await_log(r#""namespace":"quiet""#);
    let logged = webhook
        .log()
        .lines()
        .map_while(|line| serde_json::from_str::<Value>(line).ok())
        .find(|line| line["namespace"] == "quiet");
    assert_eq!(logged.unwrap()["outcome"], "audited");
    admin.impersonating("backup", &["system:masters"]).create(&pod("shop", "backup", &rewriting())).expect_success();

    namespace_with_claim(&admin, "trusted", json!({}));
    for (namespace, status) in [("trusted", 201), ("shop", 403)] {
        let mut waiving = pod(namespace, "waiving", &rewriting());
        waiving["metadata"]["annotations"] = json!({"waive.clearance.dev/fsgroup-shared-volume": "the share is ours"});
        assert_eq!(admin.create(&waiving).status, status);
    }

    namespace_with_claim(&admin, "strict", json!({"pod-security.kubernetes.io/warn": "restricted"}));
    assert_denied(&admin.create(&pod("strict", "plain", &pod_spec("data", json!({})))), "pod-security-warn");

    // With the webhook down and the policy Fail, its own pods and the cluster's still start.
    drop(webhook);
    assert_eq!(admin.create(&deployment("shop", "any", &pod_spec("data", json!({})))).status, 500);
    for namespace in ["clearance", "kube-system"] {
        admin.create(&deployment(namespace, "any", &pod_spec("data", json!({})))).expect_success();
    }
}

#[test]
fn turning_it_on_breaks_no_running_workflow() {
    let builder = ControlPlane::builder().controllers(&["deployment", "replicaset"]);
    let cluster = builder.controller_flag("--use-service-account-credentials").start();
    let admin = cluster.client();
    create_storage(&admin);
    namespace_with_claim(&admin, "shop", json!({}));
    let mut accepted = deployment("shop", "accepted", &rewriting());
    accepted["spec"]["replicas"] = 0.into();
    admin.create(&accepted).expect_success();
    clearance(&cluster.kubeconfig(), "check --cluster --write-baseline baseline.json").expect_success();
    let standing = deployment("shop", "standing", &rewriting());
    admin.create(&standing).expect_success();
    admin.create(&pod("shop", "bare", &rewriting())).expect_success();
    install(&cluster, "openshift=false");
    let config = json!({"version": 1, "webhook": {"on-unknown": "deny"}});
    let _webhook = start(&cluster, &config, "--mode enforce --baseline baseline.json");

    let metadata = json!({"metadata": {"labels": {"team": "a"}, "finalizers": ["shop.example/hold"]}});
    admin.patch("/api/v1/namespaces/shop/pods/bare", &metadata).expect_success();
    let change =
        |object: &Value, spec: Value| admin.patch(&admin.path(object), &json!({"spec": {"template": {"spec": spec}}}));
    let mut new_image = rewriting();
    new_image["containers"][0]["image"] = "app:2".into();
    admin.patch(&admin.path(&standing), &json!({"spec": {"replicas": 3}})).expect_success();
    change(&standing, new_image.clone()).expect_success();
    assert_denied(&change(&standing, json!({"securityContext": {"fsGroup": 3000}})), "fsgroup-shared-volume");
    admin.create(&claim("shop", "other")).expect_success();
    assert_denied(&change(&standing, pod_spec("other", json!({}))), "fsgroup-shared-volume");
    assert_denied(&change(&standing, pod_spec("absent", json!({}))), "unknown");

    // The baseline names the Deployment, and covers its next ReplicaSet and that one's pods.
    change(&accepted, new_image).expect_success();
    admin.patch(&admin.path(&accepted), &json!({"spec": {"replicas": 2}})).expect_success();
    let pods = || admin.get("/api/v1/namespaces/shop/pods?labelSelector=app%3Daccepted").body["items"].clone();
    wait_until("the new pods exist", || {
        items(&pods()).iter().any(|pod| pod["spec"]["containers"][0]["image"] == "app:2")
    });
    let mut posing = pod("shop", "posing", &rewriting());
    posing["metadata"]["ownerReferences"] = pods()[0]["metadata"]["ownerReferences"].clone();
    assert_denied(&admin.create(&posing), "fsgroup-shared-volume");
}

#[test]
fn on_openshift_a_template_is_judged_with_the_fs_group_that_its_scc_adds() {
    let cluster = ControlPlane::builder().start();
    let admin = cluster.client();
    create_storage(&admin);
    serve_sccs(&admin);
    admin.create(&scc("adding", "MustRunAs", &[])).expect_success();
    namespace_with_claim(&admin, "shop", json!({}));
    allow(&admin, "shop", "scc", account("shop", "default"), json!([use_scc("adding")]));
    install(&cluster, "openshift=true");
    let _webhook = start(&cluster, &json!({"version": 1}), "--mode enforce");

    assert_denied(&admin.create(&deployment("shop", "reports", &pod_spec("data", json!({})))), "fsgroup-injected");
    // The namespace's own range decides, however new it is.
    allow(&admin, "", "all", json!({"kind": "Group", "name": "system:serviceaccounts"}), json!([use_scc("adding")]));
    let asking =
        |namespace: &str| admin.dry_run().create(&deployment(namespace, "reports", &pod_spec("data", json!({}))));
    namespace_with_claim(&admin, "known", json!({}));
    wait_until("the webhook has the binding", || asking("known").status == 403);
    for index in 1..6 {
        let (name, first) = (format!("new-{index}"), index * 70_000);
        let annotations = json!({"openshift.io/sa.scc.uid-range": format!("{first}/10000")});
        admin
            .create(&object("v1", "Namespace", "", &name, json!({"metadata": {"annotations": annotations}})))
            .expect_success();
        admin.create(&claim(&name, "data")).expect_success();
        let refusal = asking(&name);
        assert!(refusal.message().contains(&first.to_string()), "{refusal:?}");
    }
    // A pod arrives with all that admission adds, and this one has no group.
    admin.create(&pod("shop", "reports", &pod_spec("data", json!({})))).expect_success();

    let protect = json!({"metadata": {"labels": {"protect.clearance.dev/require-read-only": "true"}}});
    admin.patch("/api/v1/namespaces/shop/persistentvolumeclaims/data", &protect).expect_success();
    let writer = || admin.dry_run().create(&pod("shop", "writer", &pod_spec("data", json!({}))));
    wait_until("a label protects the claim from a pod with no group", || {
        writer().message().contains("[protected-volume]")
    });
}
