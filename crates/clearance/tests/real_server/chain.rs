//! Defaults, limits, quotas, classes and validation against a real API server.

use clearance_testkit::{Client, ControlPlane, DEFAULT_VERSION, seed, test, wait_until};
use serde_json::{Value, json};

use crate::{
    clearance, stream,
    support::{Dice, assert_balanced, random::sparse},
};

fn named(api_version: &str, kind: &str, namespace: &str, rest: Value) -> Value {
    let mut object =
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "own", "namespace": namespace}});
    json_patch::merge(&mut object, &rest);
    object
}

/// Our answer for each workload called `own` of this kind.
fn explained(kind: &str, objects: &[Value]) -> Vec<Value> {
    let run =
        clearance(&["why", &format!("{kind}/own"), "-", "--kube-version", "1.34", "-o", "json"], &stream(objects));
    run.json()["workloads"].as_array().unwrap().clone()
}

/// The parts that both sides decide, with the token volume's suffix made alike.
fn comparable(pod: &Value) -> Value {
    let text = json!([pod["metadata"]["annotations"], pod["spec"]]).to_string();
    let mut parts = text.split("kube-api-access-");
    let head = parts.next().unwrap().to_owned();
    serde_json::from_str(&parts.fold(head, |all, part| all + "token" + &part[5..])).unwrap()
}

fn random_pod(dice: &mut Dice, namespace: &str) -> Value {
    let container = |dice: &mut Dice, name: &str| {
        let mut list = |cpu: Value, memory: Value| sparse(dice, 2, json!({}), json!({"cpu": cpu, "memory": memory}));
        let requests = list(json!(["50m", 0.25, "1000m"]), json!(["64Mi", "0.125Gi", 2e8]));
        let limits = list(json!([0.5, 1, "1500m"]), json!(["256Mi", "1G", "1.5Gi"]));
        let image = dice.one(&["app", "app:1", "host:5000/app", "app:latest"]);
        let choices = json!({
            "stdin": [false, true], "ports": [[{"containerPort": 80, "hostPort": 0}]], "args": [[]],
            "env": [[{"name": "A", "value": ""}, {"name": "B", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}}]],
        });
        sparse(
            dice,
            4,
            json!({"name": name, "image": image, "resources": {"requests": requests, "limits": limits}}),
            choices,
        )
    };
    let mut setup = sparse(dice, 2, json!({}), json!({"restartPolicy": ["Always"]}));
    json_patch::merge(&mut setup, &container(dice, "setup"));
    let term = json!({"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["app"]});
    let choices = json!({
        "initContainers": [[setup]], "priorityClassName": ["own", "system-node-critical"], "runtimeClassName": ["own"],
        "nodeSelector": [{"disk": "ssd"}, {"disk": "hdd"}, {"zone": "a"}], "serviceAccount": ["own"], "hostNetwork": [false],
        "tolerations": [[{"operator": "Exists"}], [{"key": "sandbox", "operator": "Equal", "value": "a"}]],
        "activeDeadlineSeconds": [60], "automountServiceAccountToken": [true, false],
        "affinity": [{"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}],
        "volumes": [[{"name": "a"}, {"name": "b", "secret": {"secretName": "b"}}, {"name": "c", "emptyDir": {"sizeLimit": "0.5Gi"}}]],
    });
    let spec = json!({"containers": [container(dice, "web")]});
    let spec = sparse(dice, 3, spec, choices);
    let spec = sparse(dice, 12, spec, json!({"resources": [{"limits": {"cpu": 2}}], "priority": [0]}));
    named("v1", "Pod", namespace, json!({"metadata": {"labels": {"app": "web"}}, "spec": spec}))
}

/// A namespace with an account, a LimitRange and a quota, once the server goes by them.
fn furnish(client: &Client, dice: &mut Dice, namespace: &str) -> Vec<Value> {
    client.create_namespace(namespace, &json!({}));
    let bounds = json!({
        "max": [{"cpu": 1}, {"memory": "1Gi"}], "min": [{"cpu": "100m"}], "default": [{"cpu": "0.5", "memory": "512Mi"}],
        "maxLimitRequestRatio": [{"memory": 4}],
    });
    let container =
        sparse(dice, 3, json!({"type": "Container", "defaultRequest": {"ephemeral-storage": "1Mi"}}), bounds);
    let of_pod = sparse(dice, 4, json!({"type": "Pod"}), json!({"max": [{"cpu": 2}], "min": [{"memory": "100Mi"}]}));
    let hard =
        sparse(dice, 4, json!({"pods": 5}), json!({"requests.cpu": [2], "limits.memory": ["2Gi"], "memory": ["1Gi"]}));
    let high = json!({"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["own"]}]});
    let spec = sparse(dice, 4, json!({"hard": hard}), json!({"scopes": [["NotTerminating"]], "scopeSelector": [high]}));
    let used = |name: &String| (name.clone(), json!(if name.contains("memory") { "512Mi" } else { "1" }));
    let status =
        json!({"hard": hard, "used": hard.as_object().unwrap().keys().map(used).collect::<serde_json::Map<_, _>>()});
    let account = json!({"automountServiceAccountToken": false, "imagePullSecrets": [{"name": "registry"}]});
    let facts = [
        named("v1", "ResourceQuota", namespace, json!({"spec": spec, "status": status})),
        named("v1", "ServiceAccount", namespace, account),
        named("v1", "LimitRange", namespace, json!({"spec": {"limits": [container, of_pod]}})),
    ];
    facts.iter().for_each(|fact| _ = client.create(fact).expect_success());
    client.patch(&format!("{}/status", client.path(&facts[0])), &json!({"status": status})).expect_success();
    facts.into()
}

fn classes(client: &Client) -> Vec<Value> {
    let scheduling =
        json!({"nodeSelector": {"disk": "hdd"}, "tolerations": [{"key": "sandbox", "operator": "Exists"}]});
    let runtime = json!({"handler": "kata", "overhead": {"podFixed": {"cpu": 0.25}}, "scheduling": scheduling});
    let classes = [
        named("scheduling.k8s.io/v1", "PriorityClass", "", json!({"value": 7, "preemptionPolicy": "Never"})),
        named("node.k8s.io/v1", "RuntimeClass", "", runtime),
    ];
    classes.iter().for_each(|class| _ = client.create(class).expect_success());
    classes.into()
}

#[test]
fn the_verdict_and_the_stored_pod_equal_the_server_s() {
    let cluster = ControlPlane::builder().version(DEFAULT_VERSION).start();
    let (client, dice) = (cluster.client(), &mut Dice::new(seed(13)));
    let namespaces: Vec<_> = (0..20).map(|number| format!("team-{number}")).collect();
    let mut facts = classes(&client);
    facts.extend(namespaces.iter().flat_map(|namespace| furnish(&client, dice, namespace)).collect::<Vec<_>>());
    let pods: Vec<_> = namespaces.iter().cycle().take(400).map(|namespace| random_pod(dice, namespace)).collect();
    let mut admitted = 0;
    for (pod, ours) in pods.iter().zip(explained("pod", &[facts, pods.clone()].concat())) {
        // The server's plugins learn of the facts a moment after it has stored them.
        let mut answer = client.dry_run().create(pod);
        if !answer.is_success() && answer.message().contains("status unknown for quota") {
            wait_until("the quota has its status", || {
                answer = client.dry_run().create(pod);
                !answer.message().contains("status unknown for quota")
            });
        }
        assert_eq!(ours["admitted"], answer.is_success(), "{pod}\n{}\n{}", answer.message(), ours["refusal"]);
        if answer.is_success() {
            assert_eq!(comparable(&ours["pod"]), comparable(&answer.expect_success()), "{pod}");
            admitted += 1;
        } else if ["ResourceQuota", "RuntimeClass", "Priority"].contains(&ours["refusal"]["stage"].as_str().unwrap()) {
            assert!(
                answer.message().ends_with(ours["refusal"]["message"].as_str().unwrap()),
                "{}\n{ours}",
                answer.message()
            );
        }
    }
    assert_balanced(pods.len(), admitted);
}

/// Each line of the file is a kind and a patch to a sound object of that kind: `spec` is the pod's, `container` its one
/// container, and `object` the whole.
#[test]
fn malformed_fields_are_refused_as_the_server_refuses_them() {
    let cluster = ControlPlane::builder().version(DEFAULT_VERSION).start();
    let client = cluster.client();
    client.create_namespace("shop", &json!({}));
    let (lines, mut admitted, mut disagreements) = (include_str!("forms.txt").lines(), 0, Vec::new());
    for (kind, patch) in lines.clone().map(|line| line.split_once(' ').unwrap()) {
        let patch: Value = serde_json::from_str(patch).unwrap();
        let patched = |mut base: Value, key: &str| {
            patch.get(key).into_iter().for_each(|part| json_patch::merge(&mut base, part));
            base
        };
        let spec =
            patched(json!({"containers": [patched(json!({"name": "web", "image": "web"}), "container")]}), "spec");
        let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": spec});
        let object = match kind {
            "Pod" => named("v1", kind, "shop", template),
            "Job" => named("batch/v1", kind, "shop", json!({"spec": {"template": template}})),
            _ => named(
                "apps/v1",
                kind,
                "shop",
                json!({"spec": {"selector": {"matchLabels": {"app": "web"}}, "template": template}}),
            ),
        };
        let object = patched(object, "object");
        let (answer, ours) = (client.dry_run().create(&object), crate::verdict("--kube-version 1.34", &[object]));
        if ours["admitted"] != answer.is_success() {
            disagreements.push(format!("{patch}: {} / {}", answer.message(), ours["refusal"]));
        }
        admitted += usize::from(answer.is_success());
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert_balanced(lines.count(), admitted);
}
