//! NamespaceLifecycle, PodTolerationRestriction and mountable secrets, with the facts read from the server.

use clearance_testkit::{ControlPlane, DEFAULT_VERSION, test};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{assert_balanced, pod, report};

const PLUGIN: &str = "PodTolerationRestriction";

fn pod_fields() -> Vec<Value> {
    let container = |fields: Value| {
        let mut container = json!({"name": "own", "image": "web"});
        json_patch::merge(&mut container, &fields);
        [container]
    };
    let of_secret = |name: &str| {
        let variable = json!({"name": "KEY", "valueFrom": {"secretKeyRef": {"name": name, "key": "key"}}});
        [
            json!({"volumes": [{"name": "keys", "secret": {"secretName": name}}]}),
            json!({"volumes": [{"name": "keys", "projected": {"sources": [{"secret": {"name": name}}]}}]}),
            json!({"containers": container(json!({"env": [variable]}))}),
            json!({"initContainers": container(json!({"envFrom": [{"secretRef": {"name": name}}]}))}),
            json!({"imagePullSecrets": [{"name": name}]}),
        ]
    };
    let others = [
        json!({"containers": container(json!({"resources": {"requests": {"cpu": 1}}}))}),
        json!({"tolerations": [{"key": "gpu", "operator": "Equal", "value": "a", "effect": "NoSchedule"}]}),
        json!({"tolerations": [{"key": "gpu", "value": "a", "effect": "NoSchedule"}]}),
        json!({"tolerations": [{"key": "gpu", "operator": "Exists"}]}),
        json!({"tolerations": [{"key": "spot", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 9}]}),
        json!({"tolerations": [{"key": "spot", "operator": "Exists", "effect": "NoExecute"}]}),
    ];
    ["mounted", "pulled"].into_iter().flat_map(of_secret).chain(others).collect()
}

#[test]
fn namespaces_and_accounts_limit_pods_as_on_the_server() {
    let flag = format!("--enable-admission-plugins={PLUGIN}");
    let cluster = ControlPlane::builder().version(DEFAULT_VERSION).flag(flag).start();
    let client = cluster.client();
    let allowed =
        json!([{"key": "gpu", "value": "a"}, {"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}]);
    let namespaces = [
        ("allowing", allowed.to_string(), ""),
        ("adding", allowed.to_string(), r#"[{"key": "spot", "operator": "Exists"}]"#),
        ("secrets", String::new(), ""),
        ("ending", String::new(), ""),
    ];
    for (name, allowed, added) in &namespaces {
        let annotations = json!({
            "scheduler.alpha.kubernetes.io/tolerationsWhitelist": allowed,
            "scheduler.alpha.kubernetes.io/defaultTolerations": added,
        });
        let metadata = json!({"name": name, "annotations": annotations});
        client.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})).expect_success();
        let annotations = json!({"kubernetes.io/enforce-mountable-secrets": (*name == "secrets").to_string()});
        let account = json!({
            "apiVersion": "v1", "kind": "ServiceAccount",
            "metadata": {"name": "web", "namespace": name, "annotations": annotations},
            "secrets": [{"name": "mounted"}], "imagePullSecrets": [{"name": "pulled"}],
        });
        client.create(&account).expect_success();
    }
    client.delete("/api/v1/namespaces/ending").expect_success();

    let placed = namespaces.iter().cartesian_product(pod_fields()).enumerate().map(|(index, (namespace, fields))| {
        let mut pod = pod(fields);
        pod["metadata"] = json!({"name": format!("web-{index}"), "namespace": namespace.0});
        pod["spec"]["serviceAccountName"] = json!("web");
        pod
    });
    let pods = placed.collect_vec();
    let server = json!({"extraArgs": {"enable-admission-plugins": PLUGIN}});
    let kubeadm = json!({"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": "ClusterConfiguration", "apiServer": server});
    let flags = format!("--cluster --kubeconfig {}", cluster.kubeconfig().display());
    let ours = report(&flags, &[&pods[..], &[kubeadm]].concat());
    let mut admitted = 0;
    for (pod, ours) in pods.iter().zip_eq(ours["workloads"].as_array().unwrap()) {
        let answer = client.dry_run().create(pod);
        assert_eq!(ours["admitted"], answer.is_success(), "{pod}\n{}\n{}", answer.message(), ours["refusal"]);
        if let Some(message) = ours["refusal"]["message"].as_str() {
            assert!(answer.message().ends_with(message), "{}\n{message}", answer.message());
        }
        admitted += usize::from(answer.is_success());
    }
    assert_balanced(pods.len(), admitted);
}
