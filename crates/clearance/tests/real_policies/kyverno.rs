//! Kyverno's rules against its own command line, which is given the pods as we complete them.

use std::{collections::BTreeSet, fs, process::Command};

use clearance_manifest::objects_in;
use clearance_testkit::{Dice, assert_balanced, conda_program, seed, test};
use serde_json::{Value, json};

use crate::pods::{comparable, explained, random_pod, stream};

/// What `kyverno apply` prints.
fn apply(policies: &[Value], pods: &[Value], flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("policies.yaml"), stream(policies)).unwrap();
    fs::write(folder.path().join("pods.yaml"), stream(pods)).unwrap();
    let mut kyverno = Command::new(conda_program("kyverno-cli", "1.17.1", "kyverno"));
    kyverno.args(["apply", "policies.yaml", "--resource", "pods.yaml"]).args(flags).current_dir(folder.path());
    let output = kyverno.env("KUBECONFIG", folder.path().join("none")).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// Pods that differ in their namespace, as they are written and as they are completed.
fn pods(dice: &mut Dice, count: usize) -> (Vec<Value>, Vec<Value>) {
    let written: Vec<_> = (0..count).map(|number| random_pod(dice, &format!("team-{number}"))).collect();
    let completed = explained(&[], &written).into_iter().map(|mut answer| answer["pod"].take()).collect();
    (written, completed)
}

fn policy(number: usize, mut rule: Value) -> Value {
    json_patch::merge(&mut rule, &json!({"name": "only", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}}));
    let metadata = json!({"name": format!("p{number:02}"), "annotations": {"pod-policies.kyverno.io/autogen-controllers": "none"}});
    json!({"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": metadata, "spec": {"rules": [rule]}})
}

fn pick(dice: &mut Dice, choices: Value) -> Value {
    dice.one(choices.as_array().unwrap())
}

/// A pattern for a container: one or two fields, each with or without an anchor.
fn container_pattern(dice: &mut Dice) -> Value {
    let fields = json!([
        ["name", ["web", "!proxy", "w* | l???"]],
        ["image", ["*:*", "!*:latest", "registry.example*", "app | app:1.2.3"]],
        ["securityContext", [{"runAsUser": ">0"}, {"=(runAsUser)": "1-2000"}, {"X(capabilities)": "null"}, {"=(privileged)": false}]],
        ["resources", [{"limits": {"memory": "<=1Gi"}}, {"=(requests)": {"cpu": "<1"}}, {"requests": {"memory": "?*"}}]],
        ["ports", [[{"containerPort": ">1024"}], [{"=(name)": "http"}], [{"containerPort": "!80 & !9090"}]]],
    ]);
    let entry = |dice: &mut Dice, field: Value| {
        let anchor = dice.one(&["{}", "{}", "=({})", "({})", "<({})"]);
        (anchor.replace("{}", field[0].as_str().unwrap()), pick(dice, field[1].clone()))
    };
    Value::Object(dice.some(fields.as_array().unwrap(), 2).into_iter().map(|field| entry(dice, field)).collect())
}

fn pattern(dice: &mut Dice) -> Value {
    let list = dice.one(&["containers", "containers", "^(containers)", "=(initContainers)", "initContainers"]);
    let mut pattern = json!({"spec": {list: [container_pattern(dice)]}});
    let more = json!([
        {}, {}, {"metadata": {"labels": {"team": "?*"}}}, {"metadata": {"labels": {"=(tier)": "<10"}}},
        {"spec": {"=(hostPID)": false}}, {"spec": {"=(volumes)": [{"X(hostPath)": "null"}]}},
    ]);
    json_patch::merge(&mut pattern, &pick(dice, more));
    pattern
}

fn conditions(dice: &mut Dice) -> Value {
    let all = json!([
        ["request.object.metadata.labels.team || ''", ["Equals", "NotEquals"], ["shop", "o*", ""]],
        [
            "request.object.spec.containers[].name",
            ["AnyIn", "AllIn", "AnyNotIn", "AllNotIn"],
            [["web", "proxy"], ["l*"]]
        ],
        ["length(request.object.spec.containers)", ["GreaterThan", "LessThanOrEquals", "Equals"], [1, 2]],
        [
            "request.object.spec.containers[0].resources.requests.memory || '0'",
            ["GreaterThanOrEquals", "LessThan"],
            ["600Mi", "1Gi"]
        ],
        ["request.object.spec.containers[?contains(image, ':')] | length(@)", ["Equals", "NotEquals"], [0, 1]],
        ["regex_match('^app', request.object.spec.containers[0].image)", ["Equals"], [true, false]],
        ["images.containers.*.registry", ["AllIn", "AnyNotIn"], [["docker.io"], ["registry.example*"]]],
        ["to_upper(request.object.spec.containers[0].name)", ["AnyIn", "AllNotIn"], [["WEB", "LOGS"]]],
    ]);
    let condition = |dice: &mut Dice, one: Value| {
        let key = format!("{{{{ {} }}}}", one[0].as_str().unwrap());
        json!({"key": key, "operator": pick(dice, one[1].clone()), "value": pick(dice, one[2].clone())})
    };
    let chosen: Vec<_> = dice.some(all.as_array().unwrap(), 2).into_iter().map(|one| condition(dice, one)).collect();
    json!({dice.one(&["any", "all"]): chosen})
}

fn validating_rule(dice: &mut Dice) -> Value {
    let choices = json!([
        {"pattern": pattern(dice)}, {"pattern": pattern(dice)}, {"anyPattern": [pattern(dice), pattern(dice)]},
        {"deny": {"conditions": conditions(dice)}},
        {"foreach": [{"list": "request.object.spec.containers", "pattern": container_pattern(dice)}]},
    ]);
    let mut rule = json!({"validate": pick(dice, choices)});
    if dice.one_in(4) {
        rule["preconditions"] = conditions(dice);
    }
    rule
}

#[test]
fn the_same_rules_fail_on_the_same_pods() {
    let dice = &mut Dice::new(seed(15));
    let policies: Vec<_> = (0..80).map(|number| policy(number, validating_rule(dice))).collect();
    let (written, completed) = pods(dice, 25);
    let printed = apply(&policies, &completed, &["--policy-report", "--output-format", "json"]);
    let report = printed.lines().find_map(|line| serde_json::from_str::<Value>(line).ok()).expect(&printed);
    let name = |value: &Value| value.as_str().unwrap().to_owned();
    let failed =
        report["results"].as_array().unwrap().iter().filter(|one| one["result"] == "fail" || one["result"] == "error");
    let theirs: BTreeSet<_> =
        failed.map(|one| (name(&one["policy"]), name(&one["resources"][0]["namespace"]))).collect();
    let mut ours = BTreeSet::new();
    for answer in explained(&policies, &written) {
        let results = answer["policies"].as_array().unwrap();
        assert!(results.iter().all(|one| one["result"] != "unknown"), "{results:?}");
        ours.extend(results.iter().map(|one| (name(&one["policy"]), name(&answer["namespace"]))));
    }
    let described = ours.symmetric_difference(&theirs).take(5).map(|pair @ (policy, namespace)| {
        let (rule, pod) =
            (&policies[policy[1..].parse::<usize>().unwrap()], &written[namespace[5..].parse::<usize>().unwrap()]);
        format!("we fail it: {}\n{}\n{pod}\n", ours.contains(pair), rule["spec"]["rules"][0])
    });
    assert!(ours == theirs, "{}", described.collect::<String>());
    assert_balanced(policies.len() * written.len(), theirs.len());
}

#[test]
fn mutations_make_the_same_pods() {
    let changes = json!([
        {"patchStrategicMerge": {"metadata": {"labels": {"+(team)": "platform"}}}},
        {"patchStrategicMerge": {"metadata": {"annotations": {"first": "{{ request.object.spec.containers[0].name }}"}}}},
        {"patchStrategicMerge": {"spec": {"securityContext": {"+(runAsNonRoot)": false, "fsGroup": 2000}}}},
        {"patchStrategicMerge": {"spec": {"containers": [{"(image)": "*:latest", "imagePullPolicy": "Never"}]}}},
        {"patchStrategicMerge": {"spec": {"containers": [{"<(image)": "registry.example*"}], "imagePullSecrets": [{"name": "key"}]}}},
        {"patchStrategicMerge": {"spec": {"containers": [{"(name)": "*", "env": [{"name": "MODE", "value": "quiet"}]}]}}},
        {"patchesJson6902": "- {op: add, path: /spec/nodeSelector/zone, value: a}"},
        {"patchesJson6902": "- {op: remove, path: /metadata/labels/tier}"},
        {"foreach": [{"list": "request.object.spec.containers", "patchStrategicMerge": {"spec": {"containers": [
            {"name": "{{ element.name }}", "workingDir": "/srv/{{ element.name }}"},
        ]}}}]},
    ]);
    let dice = &mut Dice::new(seed(15));
    let rules = changes.as_array().unwrap().iter().enumerate();
    let rules: Vec<_> = rules
        .map(|(number, change)| {
            let mut rule = policy(number, json!({"mutate": change}))["spec"]["rules"][0].take();
            rule["name"] = format!("r{number}").into();
            rule
        })
        .collect();
    let mut all = policy(0, json!({}));
    all["spec"]["rules"] = rules.into();
    let ((written, completed), policies) = (pods(dice, 25), [all]);
    let printed = apply(&policies, &completed, &[]);
    let documents = printed.split("\n---").filter_map(|part| part.find("apiVersion:").map(|start| &part[start..]));
    let mutated: Vec<_> = documents.flat_map(objects_in).collect();
    for ours in explained(&policies, &written) {
        let theirs = mutated.iter().rfind(|pod| pod["metadata"]["namespace"] == ours["namespace"]).expect(&printed);
        assert_eq!(comparable(&ours["pod"]), comparable(theirs));
    }
}
