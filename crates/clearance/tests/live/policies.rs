//! A live cluster's policies, what they look up, and `--ask-server`.

use std::fs;

use clearance_testkit::{Client, ControlPlane};
use serde_json::{Value, json};

use crate::support::*;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

fn for_pods() -> Value {
    json!([{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}])
}

fn plain() -> Value {
    json!({"containers": [{"name": "web", "image": "web", "args": ["--key=hunter2"]}]})
}

/// A policy whose parameters are the ConfigMap `ops/NAME`, and its binding.
fn with_parameters(name: &str, expression: &str) -> [Value; 2] {
    let policy = json!({"spec": {
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}, "matchConstraints": {"resourceRules": for_pods()},
        "validations": [{"expression": expression}],
    }});
    let reference = json!({"namespace": "ops", "name": name, "parameterNotFoundAction": "Deny"});
    let binding = json!({"spec": {"policyName": name, "validationActions": ["Deny"], "paramRef": reference}});
    [
        object(ADMISSION, "ValidatingAdmissionPolicy", "", name, policy),
        object(ADMISSION, "ValidatingAdmissionPolicyBinding", "", name, binding),
    ]
}

fn serve_cluster_policies(admin: &Client) {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({"spec": {
        "group": "kyverno.io", "scope": "Cluster", "names": {"kind": "ClusterPolicy", "plural": "clusterpolicies"},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    }});
    let name = "clusterpolicies.kyverno.io";
    admin.create(&object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", name, spec)).expect_success();
}

fn results(workload: &Value) -> Vec<String> {
    let said = |one: &Value| format!("{} {}", one["policy"], one["result"]).replace('"', "");
    items(&workload["policies"]).iter().map(said).collect()
}

#[test]
fn a_cluster_and_its_snapshot_give_their_policies_and_only_the_config_maps_that_those_name() {
    let cluster = ControlPlane::builder().start();
    let (admin, kubeconfig) = (cluster.client(), cluster.kubeconfig());
    ["shop", "ops"].iter().for_each(|name| admin.create_namespace(name, &json!({})));
    serve_cluster_policies(&admin);
    let config_map = |name, value| object("v1", "ConfigMap", "ops", name, json!({"data": {"image": value}}));
    let rule = json!({
        "name": "quiet", "match": {"resources": {"kinds": ["Pod"]}},
        "validate": {"pattern": {"spec": {"containers": [{"X(args)": "null"}]}}},
    });
    let stored = [
        deployment("shop", "web", &plain()),
        config_map("images", "other"),
        config_map("local", "web"),
        config_map("unnamed", "hunter2"),
        object("kyverno.io/v1", "ClusterPolicy", "", "quiet", json!({"spec": {"rules": [rule]}})),
    ];
    let is_listed = "object.spec.containers[0].image == params.data.image";
    let policies = [with_parameters("images", is_listed), with_parameters("absent", is_listed)].concat();
    stored.iter().chain(&policies).for_each(|one| _ = admin.create(one).expect_success());
    let write = |name, objects: &[Value]| {
        fs::write(cluster.folder().join(name), objects.iter().map(Value::to_string).collect::<String>()).unwrap();
    };
    write("web.json", &[pod("shop", "web", &plain())]);
    write("local.json", &with_parameters("local", is_listed));

    clearance(&kubeconfig, "snapshot facts.json").expect_success();
    assert!(!fs::read_to_string(cluster.folder().join("facts.json")).unwrap().contains("hunter2"));
    let first = |kubeconfig, arguments: &str| {
        results(&clearance(kubeconfig, &format!("check {arguments} -o json")).json()["workloads"][0])
    };
    for facts in ["--cluster", "--with facts.json", "local.json --cluster"] {
        assert_eq!(first(&kubeconfig, &format!("web.json {facts}")), ["absent error", "images fail", "quiet fail"]);
    }
    assert!(first(&kubeconfig, "web.json local.json --with facts.json").contains(&"local unknown".into()));
    // A listing has no arguments, so their absence proves nothing.
    assert!(first(&kubeconfig, "--cluster").contains(&"quiet unknown".into()));

    let tenant = kubeconfig_of(&cluster, "shop", "default");
    let run = clearance(&tenant, "check web.json --cluster");
    assert!(run.stderr.contains("`clusterpolicies.kyverno.io`"), "{}", run.stderr);
    assert!(run.stdout.contains("other than those that could be listed"), "{}", run.stdout);
}
