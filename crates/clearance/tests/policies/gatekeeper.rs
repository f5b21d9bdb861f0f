//! Gatekeeper.

use clearance_testkit::test;

use crate::support::*;

const OWNER: &str = "not input.review.object.metadata.labels[input.parameters.label]\nmsg := sprintf(\"no %v\", [input.parameters.label])";

#[test]
fn a_function_that_reads_the_object_is_not_answered_for_another() {
    let cases = (0..4).map(|number| format!("named({number}) := own({number})\n")).collect::<String>();
    let body = format!("msg := named(1)\n}}\n{cases}own(_) := name {{\nname := input.review.object.metadata.name");
    let pods = ["one", "other"].map(|name| pod(&format!("{{metadata: {{name: {name}}}}}")));
    let report = run("check - -o json", &[rego(&body, "{}"), pods].concat()).json();
    assert_eq!([0, 1].map(|at| &report["workloads"][at]["policies"][0]["message"]), ["one", "other"]);
}

#[test]
fn the_inventory_is_what_is_synced_of_the_facts() {
    let policy = rego("data.inventory.namespace.shop.v1.Service[name]\nmsg := name", "{}");
    let service = object("v1", "Service", "taken", "{metadata: {namespace: shop}}");
    let syncing = |kind| {
        let spec = format!("{{spec: {{sync: {{syncOnly: [{{group: '', version: v1, kind: {kind}}}]}}}}}}");
        [&policy[..], &[service.clone(), object("config.gatekeeper.sh/v1alpha1", "Config", "config", &spec)]].concat()
    };
    assert_eq!(said(&syncing("Service"), pod("{}")), "false; fail: taken");
    assert_eq!(said(&syncing("Namespace"), pod("{}")), "true");
    assert!(report(&policy, pod("{}"))["workloads"][0]["assumptions"].to_string().contains("inventory"));
}

#[test]
fn a_mutator_runs_before_the_constraints() {
    let spec = "{spec: {location: metadata.labels.owner, parameters: {assign: {value: ops}}}}";
    let mutator = object("mutations.gatekeeper.sh/v1", "AssignMetadata", "owner", spec);
    let answer = explained(&[&rego(OWNER, "{spec: {parameters: {label: owner}}}")[..], &[mutator]].concat(), pod("{}"));
    assert_eq!((&answer["admitted"], &answer["pod"]["metadata"]["labels"]["owner"]), (&true.into(), &"ops".into()));
}
