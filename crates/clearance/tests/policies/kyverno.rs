//! Kyverno.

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
fn an_exception_spares_what_it_matches() {
    let spec =
        "{spec: {exceptions: [{policyName: own, ruleNames: [first]}], match: {any: [{resources: {names: [web]}}]}}}";
    let facts = [cluster_policy(TEAM), object("kyverno.io/v2", "PolicyException", "web", spec)];
    assert_eq!(said(&facts, pod("{}")), "true");
    assert_eq!(said(&facts, pod("{metadata: {name: other}}")), "false; fail: name a team");
}

#[test]
fn look_ups_are_answered_from_the_facts_or_named() {
    let policy = cluster_policy(
        "{context: [{name: rules, configMap: {name: rules, namespace: ops}}],
          validate: {message: closed, deny: {conditions: {any: [{key: '{{ rules.data.open }}', operator: NotEquals, value: 'yes'}]}}}}",
    );
    let rules = |open| with(object("v1", "ConfigMap", "rules", "{metadata: {namespace: ops}}"), open);
    assert_eq!(said(std::slice::from_ref(&policy), pod("{}")), "null; unknown: needs ConfigMap `ops/rules`");
    assert_eq!(said(&[policy.clone(), rules("{data: {open: 'yes'}}")], pod("{}")), "true");
    assert_eq!(said(&[policy, rules("{data: {open: 'no'}}")], pod("{}")), "false; fail: closed");
}

#[test]
fn a_signature_and_a_construct_that_is_lacking_are_unknown() {
    let signed = cluster_policy("{verifyImages: [{imageReferences: ['*']}]}");
    assert!(said(&[signed], pod("{}")).starts_with("null; unknown: needs a registry"));
    let tree = cluster_policy("{validate: {assert: {object: {}}}}");
    assert_eq!(said(&[tree], pod("{}")), "null; unknown: uses an `assert` tree, which is not modelled");
}

#[test]
fn only_a_map_can_be_the_scope_of_a_loop() {
    let each = |scope: &str| {
        let rule = format!(
            "{{validate: {{foreach: [{{list: 'request.object.spec.containers[].image', {scope} pattern: {{kind: Pod}}}}]}}}}"
        );
        said(&[cluster_policy(&rule)], pod("{}"))
    };
    assert_eq!(each(""), "true");
    assert_eq!(
        each("elementScope: true,"),
        "false; error: cannot use elementScope=true foreach rules for elements that are not maps"
    );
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
    let facts = [registration, cluster_policy(TEAM)];
    assert_eq!(report(&facts[..1], pod("{}"))["workloads"][0]["unmodelled"], json!(["validate.kyverno.svc-fail"]));
    assert_eq!(report(&facts, pod("{}"))["workloads"][0]["unmodelled"], json!([]));
    assert_eq!(said(&facts, pod("{}")), "false; fail: name a team");
    assert_eq!(said(&facts, pod("{metadata: {namespace: ops}}")), "true");
}

#[test]
fn a_validating_policy_in_cel_is_rewritten_for_controllers() {
    let [policy, _] = validating("!object.spec.?hostPID.orValue(false)");
    let policy = [with(policy, "{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy}")];
    assert_eq!(said(&policy, deployment("{}")), "true");
    assert!(said(&policy, deployment("{spec: {hostPID: true}}")).contains("object.spec.template.spec.?hostPID"));
}

#[test]
fn after_a_mutation_that_is_unknown_no_failure_is_certain() {
    let mutation = cluster_policy(
        "{context: [{name: owners, configMap: {name: owners, namespace: ops}}],
          mutate: {patchStrategicMerge: {metadata: {labels: {team: '{{ owners.data.shop }}'}}}}}",
    );
    let answer = said(&[with(mutation, "{metadata: {name: fill}}"), cluster_policy(TEAM)], pod("{}"));
    assert!(answer.starts_with("null; unknown: needs ConfigMap") && !answer.contains("fail:"), "{answer}");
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
