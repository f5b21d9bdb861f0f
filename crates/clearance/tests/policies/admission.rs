//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy.

use clearance_testkit::test;
use serde_json::json;

use crate::support::*;

const VALIDATING: &str = "ValidatingAdmissionPolicy";

#[test]
fn a_new_policy_has_the_libraries_of_the_release_before() {
    let objects = [&validating("isSemver('1.2.3')")[..], &[pod("{}")]].concat();
    let rules =
        |release| rule_names(&run(&format!("check - -o json --kube-version {release}"), &objects).json()).join(" ");
    assert_eq!([rules("1.33"), rules("1.34")], ["policy-invalid", ""]);
}

#[test]
fn an_injected_container_is_completed_and_why_names_its_maker() {
    let expression = "Object{spec: Object.spec{containers: [Object.spec.containers{name: 'proxy', image: 'proxy:1'}]}}";
    let spec =
        json!({"mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}}]});
    let answer = explained(&bound("MutatingAdmissionPolicy", &spec.to_string(), "{}"), pod("{}"));
    let proxy =
        answer["pod"]["spec"]["containers"].as_array().unwrap().iter().find(|one| one["name"] == "proxy").unwrap();
    assert_eq!(proxy["volumeMounts"][0]["mountPath"], "/var/run/secrets/kubernetes.io/serviceaccount");
    let mut changes = answer["changes"].as_array().unwrap().iter();
    assert!(changes.any(|change| change["stage"] == "MutatingAdmissionPolicy" && change["policy"] == "own"));
}

#[test]
fn another_kind_is_judged_too() {
    let policy = bound(
        VALIDATING,
        "{matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [services]}]},
          validations: [{expression: object.spec.type != 'NodePort', message: no node ports}]}",
        "{}",
    );
    let finding = &report(&policy, object("v1", "Service", "web", "{spec: {type: NodePort, ports: [{port: 80}]}}"))["findings"]
        [0];
    assert_eq!(finding["message"], "policy `own` refuses Service `web`: no node ports");
}
