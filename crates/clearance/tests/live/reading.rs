//! `--cluster` and `snapshot`.

use std::fs;

use clearance_testkit::{ControlPlane, test};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::*;

/// A report without its files and lines, in one order.
fn verdicts(report: &Value) -> Vec<String> {
    let workloads = items(&report["workloads"]).iter().map(|workload| {
        let mut workload = workload.clone();
        workload.as_object_mut().unwrap().retain(|key, _| key != "file" && key != "line");
        workload.to_string()
    });
    let findings = items(&report["findings"]).iter().map(|one| format!("{} {}", one["rule"], one["message"]));
    workloads.chain(findings).sorted().collect()
}

#[test]
fn a_live_cluster_its_snapshot_and_its_dump_agree() {
    let cluster = ControlPlane::builder().start();
    let (admin, kubeconfig) = (cluster.client(), cluster.kubeconfig());
    create_storage(&admin);
    admin.create_namespace("shop", &json!({}));
    admin.create(&claim("shop", "data")).expect_success();
    // More than one page.
    for index in 0..520 {
        let mut spec = pod_spec("data", if index % 100 == 0 { json!({"fsGroup": index + 1}) } else { json!({}) });
        spec["hostPID"] = (index % 50 == 7).into();
        admin.create(&pod("shop", &format!("pod-{index}"), &spec)).expect_success();
    }
    let mut spec = pod_spec("data", json!({}));
    spec["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": "hunter2"}]);
    spec["containers"][0]["args"] = json!(["--token=hunter2"]);
    spec["containers"][0]["livenessProbe"] =
        json!({"httpGet": {"port": 80, "httpHeaders": [{"name": "Key", "value": "hunter2"}]}});
    fs::write(cluster.folder().join("web.json"), deployment("shop", "web", &spec).to_string()).unwrap();
    run_kubectl(&cluster, "apply -f web.json").expect_success();
    admin.create(&object("v1", "Secret", "shop", "key", json!({"stringData": {"key": "hunter2"}}))).expect_success();
    let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "baseline"}}});
    admin.patch("/api/v1/namespaces/shop", &labels).expect_success();

    let live = clearance(&kubeconfig, "check --cluster -o json");
    assert_eq!((live.status, live.stderr.as_str()), (1, ""));
    let live = live.json();
    assert_eq!(items(&live["workloads"]).len(), 521);
    let rules = items(&live["findings"]).iter().map(|finding| finding["rule"].as_str().unwrap()).counts();
    assert_eq!((rules["fsgroup-shared-volume"], rules["pod-security"]), (6, 11));
    assert!(!rules.keys().any(|rule| rule.starts_with("binding-")), "the platform's own bindings raise {rules:?}");
    assert!(items(&live["findings"]).iter().any(|finding| finding["file"] == "pod/pod-7 -n shop"));

    let kinds = "pods,deploy,ns,sa,pvc,sc,csidrivers,roles,rolebindings,clusterroles,clusterrolebindings";
    fs::write(cluster.folder().join("dump.json"), run_kubectl(&cluster, &format!("get {kinds} -A -o json")).stdout)
        .unwrap();
    assert_eq!(
        verdicts(&clearance(&kubeconfig, "check dump.json --kube-version 1.34 -o json").json()),
        verdicts(&live)
    );

    clearance(&kubeconfig, "snapshot snapshot.json").expect_success();
    assert_eq!(verdicts(&clearance(&kubeconfig, "check snapshot.json -o json").json()), verdicts(&live));
    let snapshot = fs::read_to_string(cluster.folder().join("snapshot.json")).unwrap();
    assert!(snapshot.contains(",networking.k8s.io/v1,"), "charts are rendered for the API versions that it serves");
    assert!(snapshot.contains("PASSWORD") && !snapshot.contains("hunter2"));
    fs::write(cluster.folder().join("later.json"), snapshot.replacen("\"version\": 1", "\"version\": 2", 1)).unwrap();
    assert!(clearance(&kubeconfig, "check web.json --with later.json").stderr.contains("reads version 1, not 2"));

    // With a path, the cluster is facts only. With a namespace, only that is under review.
    let one = clearance(&kubeconfig, "check web.json --cluster -o json").json();
    assert_eq!(
        items(&one["workloads"]).iter().map(|w| &w["podSecurity"]["enforce"]).collect_vec(),
        ["baseline:latest"]
    );
    assert_eq!(clearance(&kubeconfig, "check --cluster -n default -o json").json()["workloads"], json!([]));

    // A bootstrap binding that is gone from the cluster is not assumed.
    let question = "can-i create selfsubjectaccessreviews.authorization.k8s.io --as jo --cluster";
    assert_eq!(clearance(&kubeconfig, question).status, 0);
    admin.delete(&format!("{RBAC}/clusterrolebindings/system:basic-user")).expect_success();
    assert!(clearance(&kubeconfig, question).stdout.starts_with("no"));
}

#[test]
fn what_may_not_be_listed_is_unknown_and_its_permission_is_named() {
    let cluster = ControlPlane::builder().start();
    let admin = cluster.client();
    admin.create_namespace("shop", &json!({}));
    // A bare pod that runs was admitted, whatever is unknown. A controller's will be created again.
    let mut replica = pod("shop", "web", &pod_spec("data", json!({"fsGroup": 7})));
    replica["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true}]);
    admin.create(&replica).expect_success();
    allow(
        &admin,
        "shop",
        "pods",
        account("shop", "default"),
        json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]),
    );
    let tenant = kubeconfig_of(&cluster, "shop", "default");

    let run = clearance(&tenant, "check --cluster -n shop -o json");
    let report = run.json();
    assert_eq!(report["workloads"][0]["admitted"], Value::Null);
    assert_eq!(report["workloads"][0]["volumes"][0]["ownership"], "unknown");
    for resource in ["namespaces", "limitranges", "resourcequotas"] {
        assert!(report["findings"].to_string().contains(&format!("the permission `list` on `{resource}`")), "{report}");
    }
    assert!(
        run.stderr.contains("`persistentvolumeclaims`") && run.stderr.contains("outside namespace `shop` on `pods`")
    );
    let asked = clearance(&tenant, "can-i get pods --as jo --cluster -n shop");
    assert!(asked.stdout.starts_with("unknown") && asked.stderr.contains("`rolebindings.rbac.authorization.k8s.io`"));
    assert!(clearance(&tenant, "who-can get pods --cluster -n shop").stdout.contains("unknown: `RBAC`"));

    // A snapshot keeps what it lacks.
    clearance(&tenant, "snapshot part.json -n shop").expect_success();
    assert_eq!(clearance(&tenant, "check part.json -o json").json()["workloads"][0]["admitted"], Value::Null);

    let own = json!([{"apiGroups": [""], "resources": ["namespaces"], "verbs": ["get"]}]);
    allow(&admin, "shop", "namespace", account("shop", "default"), own);
    assert_eq!(clearance(&tenant, "check --cluster -n shop -o json").json()["workloads"][0]["admitted"], Value::Null);
    let limits = json!([{"apiGroups": [""], "resources": ["limitranges", "resourcequotas"], "verbs": ["list"]}]);
    allow(&admin, "shop", "limits", account("shop", "default"), limits);
    assert_eq!(clearance(&tenant, "check --cluster -n shop -o json").json()["workloads"][0]["admitted"], true);

    // A cluster that serves SCCs is OpenShift, with its own SCCs and no others.
    serve_sccs(&admin);
    admin.create(&scc("own", "RunAsAny", &["system:serviceaccount:shop:default"])).expect_success();
    let whole = clearance(&cluster.kubeconfig(), "check --cluster -o json").json();
    assert_eq!(whole["workloads"][0]["scc"]["policy"], "own");
    let partial = clearance(&tenant, "check --cluster -n shop -o json").json();
    assert_eq!(partial["workloads"][0]["admitted"], Value::Null);
    assert!(
        partial["workloads"][0]["scc"]["message"].as_str().unwrap().contains("`list` on `securitycontextconstraints")
    );
}

#[test]
fn a_cluster_and_its_snapshot_give_their_quotas_classes_and_webhooks() {
    let cluster = ControlPlane::builder().start();
    let (admin, kubeconfig) = (cluster.client(), cluster.kubeconfig());
    admin.create_namespace("shop", &json!({}));
    let quota = object("v1", "ResourceQuota", "shop", "team", json!({"spec": {"hard": {"pods": 1}}}));
    admin.create(&quota).expect_success();
    admin.patch(&format!("{}/status", admin.path(&quota)), &json!({"status": {"used": {"pods": 1}}})).expect_success();
    let webhook = json!({
        "name": "mesh.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": "https://127.0.0.1:1/private-path"},
        "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
    });
    let webhooks = json!({"webhooks": [webhook]});
    admin
        .create(&object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "", "mesh", webhooks))
        .expect_success();
    let pods = ["hostname", "serviceAccountName", "priorityClassName", "runtimeClassName"].map(|field| {
        pod("shop", "web", &json!({field: "own", "containers": [{"name": "app", "image": "app"}]})).to_string()
    });
    std::fs::write(cluster.folder().join("pods.json"), pods.join("\n")).unwrap();
    clearance(&kubeconfig, "snapshot facts.json").expect_success();
    assert!(!std::fs::read_to_string(cluster.folder().join("facts.json")).unwrap().contains("private-path"));
    for facts in ["--cluster", "--with facts.json"] {
        let report = clearance(&kubeconfig, &format!("check pods.json {facts} -o json")).json();
        let stages: Vec<_> =
            report["workloads"].as_array().unwrap().iter().map(|one| &one["refusal"]["stage"]).collect();
        assert_eq!(stages, ["ResourceQuota", "ServiceAccount", "Priority", "RuntimeClass"], "{facts}");
        assert_eq!(report["workloads"][0]["unmodelled"], json!(["mesh.example.com"]), "{facts}");
    }
}

#[test]
fn credentials_are_found_as_kubectl_finds_them() {
    let cluster = ControlPlane::builder().start();
    let mut config: Value = serde_json::from_str(&fs::read_to_string(cluster.kubeconfig()).unwrap()).unwrap();
    let api_version = "client.authentication.k8s.io/v1";
    let credential = json!({"apiVersion": api_version, "kind": "ExecCredential", "status": config["users"][0]["user"]});
    let exec = json!({"apiVersion": api_version, "command": "echo", "args": [credential.to_string()], "interactiveMode": "Never"});
    config["users"] =
        json!([{"name": "admin", "user": {"token": "wrong"}}, {"name": "plugin", "user": {"exec": exec}}]);
    config["contexts"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "plugin", "context": {"cluster": "test", "user": "plugin"}}));
    let file = cluster.folder().join("two.kubeconfig");
    fs::write(&file, config.to_string()).unwrap();

    let refused = clearance(&file, "check --cluster");
    assert!(refused.status == 2 && refused.stderr.contains("401 Unauthorized"), "{}", refused.stderr);
    clearance(&file, "check --context plugin").expect_success();
    assert!(clearance(&file, "check --context other").stderr.contains("no context `other`; it has [test, plugin]"));
    let absent = cluster.folder().join("absent");
    assert!(clearance(&absent, "check --cluster").stderr.contains("there is no kubeconfig"));
    clearance(&absent, "check --kubeconfig admin.kubeconfig").expect_success();
    let list = std::env::join_paths([absent.clone(), cluster.kubeconfig()]).unwrap();
    assert!(program(&absent).env("KUBECONFIG", list).args(["check", "--cluster"]).output().unwrap().status.success());
}

#[test]
fn why_names_the_gate_behind_each_failure_that_the_cluster_shows() {
    let cluster = ControlPlane::builder().start();
    let (admin, kubeconfig) = (cluster.client(), cluster.kubeconfig());
    admin.create_namespace("shop", &json!({}));
    let spec = json!({"containers": [{"name": "app", "image": "app"}]});
    let [web, _] = ["web", "calm"].map(|name| admin.create(&pod("shop", name, &spec)).expect_success());
    let message = r#"container has runAsNonRoot and image has non-numeric user (shop), cannot verify user is non-root"#;
    let state = json!({"waiting": {"reason": "CreateContainerConfigError", "message": message}});
    let container =
        json!({"name": "app", "image": "app", "imageID": "", "ready": false, "restartCount": 0, "state": state});
    admin
        .patch("/api/v1/namespaces/shop/pods/web/status", &json!({"status": {"containerStatuses": [container]}}))
        .expect_success();
    let about = json!({"kind": "Pod", "namespace": "shop", "name": "web", "uid": web["metadata"]["uid"]});
    let event =
        json!({"type": "Warning", "reason": "Unhealthy", "message": "Liveness probe failed", "involvedObject": about});
    admin.create(&object("v1", "Event", "shop", "web.1", event)).expect_success();

    let gates = |name: &str| {
        let report = clearance(&kubeconfig, &format!("why pod/{name} -n shop --cluster -o json")).json();
        items(&report["workloads"][0]["observed"]["failures"]).iter().map(|one| one["gate"].clone()).collect_vec()
    };
    assert_eq!((gates("web"), gates("calm")), (vec![json!("the kubelet"), Value::Null], vec![]));
    let text = clearance(&kubeconfig, "why pod/web -n shop --cluster").stdout;
    assert!(text.contains("pod/web: Unhealthy: no gate explains it"), "{text}");
}

#[test]
fn what_a_pod_names_is_looked_for_in_the_cluster() {
    let cluster = ControlPlane::builder().start();
    let admin = cluster.client();
    admin.create_namespace("shop", &json!({}));
    admin.create(&object("v1", "Secret", "shop", "db", json!({"stringData": {"user": "hunter2"}}))).expect_success();
    admin.create(&object("v1", "ConfigMap", "shop", "conf", json!({"data": {"mode": "fast"}}))).expect_success();
    let taking = |kind: &str, name, key| json!({"name": "X", "valueFrom": {kind: {"name": name, "key": key}}});
    let all = [
        ("unread", taking("secretKeyRef", "db", "other")),
        ("absent", taking("secretKeyRef", "gone", "user")),
        ("sound", taking("configMapKeyRef", "conf", "mode")),
        ("slip", taking("configMapKeyRef", "conf", "mdoe")),
    ];
    let containers: Value =
        all.iter().map(|(name, variable)| json!({"name": name, "image": "app", "env": [variable]})).collect();
    fs::write(cluster.folder().join("web.json"), pod("shop", "web", &json!({"containers": containers})).to_string())
        .unwrap();
    let report = clearance(&cluster.kubeconfig(), "check web.json --cluster -o json").json();
    assert_eq!(
        items(&report["findings"]).iter().map(|finding| &finding["message"]).collect_vec(),
        [
            "container `absent` will not start: secret \"gone\" not found",
            "container `slip` will not start: couldn't find key mdoe in ConfigMap shop/conf",
        ]
    );
    assert_eq!(report["workloads"][0]["containers"][0]["assumptions"], json!(["assumed: Secret `db` has `other`"]));
}
