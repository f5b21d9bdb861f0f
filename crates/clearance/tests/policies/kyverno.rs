//! Kyverno.

use clearance_testkit::test;
use serde_json::json;

use crate::support::*;

const TEAM: &str = "{validate: {message: name a team, pattern: {metadata: {labels: {team: '?*'}}}}}";

#[test]
fn a_rule_for_pods_refuses_their_controller_unless_it_only_audits() {
    let policy = cluster_policy(TEAM);
    let verdict = &report(std::slice::from_ref(&policy), deployment("{}"))["workloads"][0];
    assert_eq!(verdict["refusal"]["message"], "own: autogen-first: name a team");
    assert_eq!(said(std::slice::from_ref(&policy), deployment("{metadata: {labels: {team: a}}}")), "true");
    assert_eq!(said(&[with(policy, "{spec: {validationFailureAction: Audit}}")], pod("{}")), "true; fail: name a team");
}

#[test]
fn a_mutation_is_judged_by_pod_security() {
    let host = cluster_policy("{mutate: {patchStrategicMerge: {spec: {+(hostPID): true}}}}");
    let report = run("check - -o json --level baseline", &[host, pod("{}")]).json();
    assert_eq!(report["workloads"][0]["refusal"]["stage"], "PodSecurity");
}

#[test]
fn its_own_webhook_is_covered_and_its_selector_holds() {
    let mut registration = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "kyverno", "{}");
    registration["webhooks"] = yaml(
        "[{name: validate.kyverno.svc-fail, rules: [{operations: [CREATE], apiGroups: [''], resources: [pods]}],
           namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [ops]}]}}]",
    );
    let facts = [registration, with(cluster_policy(TEAM), "{metadata: {uid: '1'}}")];
    assert_eq!(report(&facts[..1], pod("{}"))["workloads"][0]["unmodelled"], json!(["validate.kyverno.svc-fail"]));
    assert_eq!(report(&facts, pod("{}"))["workloads"][0]["unmodelled"], json!([]));
    assert_eq!(said(&facts, pod("{}")), "false; fail: name a team");
    assert_eq!(said(&facts, pod("{metadata: {namespace: ops}}")), "true");
}

#[test]
fn it_mutates_again_if_its_webhook_asks_to() {
    let policy = cluster_policy("{mutate: {patchesJson6902: '- {op: remove, path: /spec/tolerations}'}}");
    let once = explained(std::slice::from_ref(&policy), pod("{}"));
    assert!(once["pod"]["spec"]["tolerations"].is_array() && once["assumptions"].to_string().contains("called once"));
    let webhooks = "{webhooks: [{name: mutate.kyverno.svc-fail, reinvocationPolicy: IfNeeded}]}";
    let registration = object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "kyverno", webhooks);
    assert!(explained(&[policy, registration], pod("{}"))["pod"]["spec"]["tolerations"].is_null());
}
