//! A live cluster's policies, what they look up, and `--ask-server`.

use std::fs;

use clearance_manifest::objects_in;
use clearance_rules as rules;
use clearance_testkit::{Client, ControlPlane, test, wait_until};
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

/// Policies stand in for webhooks, for an account that may not list them.
#[test]
fn a_dry_run_shows_what_the_model_cannot_know() {
    let builder = ControlPlane::builder().flag("--feature-gates=MutatingAdmissionPolicy=true");
    let cluster = builder.flag("--runtime-config=admissionregistration.k8s.io/v1beta1=true").start();
    let admin = cluster.client();
    admin.create_namespace("shop", &json!({}));
    create_storage(&admin);
    admin.create(&claim("shop", "data")).expect_success();
    let mut spec = pod_spec("data", json!({}));
    spec["containers"][0]["args"] = json!(["--key=hunter2"]);
    let mut stored = deployment("shop", "reports", &spec);
    stored["spec"]["template"]["metadata"]["labels"]["team"] = "shop".into();
    stored["spec"]["template"]["metadata"]["annotations"] = json!({"inject": "yes"});
    admin.create(&stored).expect_success();

    let patch = "Object{spec: Object.spec{securityContext: Object.spec.securityContext{fsGroup: 1337}}}";
    let injector = json!({"spec": {
        "matchConstraints": {"resourceRules": for_pods()}, "reinvocationPolicy": "Never",
        "matchConditions": [{"name": "asked", "expression": "has(object.metadata.annotations)"}],
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": patch}}],
    }});
    let beta = "admissionregistration.k8s.io/v1beta1";
    let rule = rules::named("server-differs").unwrap();
    let hidden = [
        object(beta, "MutatingAdmissionPolicy", "", "mesh", injector),
        object(beta, "MutatingAdmissionPolicyBinding", "", "mesh", json!({"spec": {"policyName": "mesh"}})),
    ];
    let team_label = objects_in(rules::named("policy-refused").unwrap().bad);
    hidden.iter().chain(&team_label[..2]).for_each(|one| _ = admin.create(one).expect_success());
    let reading = json!([
        {"apiGroups": ["", "apps", "storage.k8s.io"], "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]},
    ]);
    allow(&admin, "", "asker", account("shop", "default"), reading);
    let tenant = kubeconfig_of(&cluster, "shop", "default");
    let ask = |arguments: &str| clearance(&tenant, &format!("{arguments} --cluster --ask-server"));

    wait_until("the pod comes back changed", || ask("check -n shop").stdout.contains("fsgroup"));
    let run = ask("check -n shop");
    assert!(
        run.stdout.contains("the server changes Deployment `reports` further: `spec.securityContext.fsGroup`"),
        "{}",
        run.stdout
    );
    assert!(run.stderr.contains("may not impersonate"), "{}", run.stderr);
    assert!(!clearance(&tenant, "check -n shop --cluster").stdout.contains("fsgroup"));
    let pod = ask("why deploy/reports --pod").stdout;
    assert!(pod.contains("fsGroup: 1337") && !pod.contains("hunter2"), "{pod}");

    let verdict = |text, namespace: &str| {
        fs::write(cluster.folder().join("pod.yaml"), text).unwrap();
        let report = ask(&format!("check pod.yaml -n {namespace} -o json")).json();
        let own = items(&report["findings"]).iter().find(|one| one["rule"] == rule.name);
        (report["workloads"][0]["admitted"].clone(), own.map(|one| one["severity"].as_str().unwrap().to_owned()))
    };
    wait_until("the server refuses", || verdict(rule.bad, "shop") == (json!(false), Some("error".into())));
    assert_eq!(verdict(rule.good, "shop"), (json!(true), None));
    assert_eq!(verdict(rule.good, "absent").1.as_deref(), Some("warning"));
    assert_eq!(admin.get("/api/v1/pods").body["items"], json!([]));

    let as_controller = clearance(&cluster.kubeconfig(), "check -n shop --cluster --ask-server");
    assert!(
        as_controller.stderr.is_empty() && !as_controller.stdout.contains("gave no verdict"),
        "{}",
        as_controller.stdout
    );
    assert_eq!(clearance(&tenant, "check pod.yaml --ask-server").status, 2);
}
