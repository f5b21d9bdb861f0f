//! Random pods, and our answers on them.

use clearance_testkit::{Dice, Run};
use serde_json::{Value, json};

/// `base` with about half of the keys of `choices`, each set to one of its values.
fn sparse(dice: &mut Dice, mut base: Value, choices: Value) -> Value {
    for (key, values) in choices.as_object().unwrap() {
        if dice.one_in(2) {
            base[key] = dice.one(values.as_array().unwrap());
        }
    }
    base
}

/// A pod called `own`.
pub fn random_pod(dice: &mut Dice, namespace: &str) -> Value {
    let container = |dice: &mut Dice, name: &str| {
        let image = dice.one(&["app", "app:1.2.3", "registry.example/team/app:latest", "registry.example:5000/app:2"]);
        let choices = json!({
            "resources": [{"limits": {"cpu": 0.25, "memory": "1Gi"}}, {"requests": {"cpu": 2, "memory": "500M"}}],
            "securityContext": [{"runAsUser": 0}, {"runAsUser": 1000, "privileged": false}, {"capabilities": {"add": ["KILL"]}}],
            "ports": [[{"containerPort": 80}], [{"containerPort": 8080, "name": "http"}, {"containerPort": 9090}]],
            "env": [[{"name": "MODE", "value": "debug"}], [{"name": "URL", "value": "https://shop.example/a?b=c"}]],
        });
        sparse(dice, json!({"name": name, "image": image}), choices)
    };
    let containers: Vec<_> =
        dice.some(&["web", "proxy", "logs"], 3).into_iter().map(|name| container(dice, name)).collect();
    let choices = json!({
        "initContainers": [[container(dice, "setup")]], "hostPID": [true, false], "securityContext": [{"runAsNonRoot": true}],
        "volumes": [[{"name": "scratch", "emptyDir": {}}], [{"name": "host", "hostPath": {"path": "/var/log"}}]],
        "nodeSelector": [{"disk": "ssd"}],
    });
    let labels = sparse(dice, json!({"app": "web"}), json!({"team": ["shop", "ops"], "tier": ["1", "22"]}));
    let (metadata, spec) = (
        json!({"name": "own", "namespace": namespace, "labels": labels}),
        sparse(dice, json!({"containers": containers}), choices),
    );
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{object}\n")).collect()
}

pub fn ours(command: &[&str], objects: &[Value]) -> Value {
    let arguments = [command, &["-", "--kube-version", "1.34", "-o", "json", "--as", "jo"]].concat();
    Run::in_project(env!("CARGO_BIN_EXE_clearance"), &arguments, &stream(objects)).json()
}

/// What `why` says of each of `pods`.
pub fn explained(facts: &[Value], pods: &[Value]) -> Vec<Value> {
    let answers = ours(&["why", "pod/own"], &[facts, pods].concat())["workloads"].as_array().unwrap().clone();
    assert_eq!(answers.len(), pods.len());
    answers
}

/// The parts that both sides decide, with the token volume's suffix made alike.
pub fn comparable(pod: &Value) -> Value {
    let text = json!([pod["metadata"]["labels"], pod["metadata"]["annotations"], pod["spec"]]).to_string();
    let mut parts = text.split("kube-api-access-");
    let head = parts.next().unwrap().to_owned();
    serde_json::from_str(&parts.fold(head, |all, part| all + "token" + &part[5..])).unwrap()
}

/// The cases in a file that has one on each line.
pub fn lines(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}
