//! Kyverno.

use crate::support::*;

const TEAM: &str = "{validate: {message: name a team, pattern: {metadata: {labels: {team: '?*'}}}}}";

#[test]
fn an_exception_spares_what_it_matches_where_kyverno_heeds_it() {
    let rest = "{metadata: {namespace: ops},
        spec: {exceptions: [{policyName: own, ruleNames: [first]}], match: {any: [{resources: {names: [web]}}]}}}";
    let facts = [cluster_policy(TEAM), object("kyverno.io/v2", "PolicyException", "web", rest)];
    let with_flags = |flags: &str, workload| {
        let containers = format!("[{{name: kyverno, image: 'example.test/kyverno/kyverno:v1', args: [{flags}]}}]");
        let controller = pod(&format!("{{metadata: {{name: kyverno}}, spec: {{containers: {containers}}}}}"));
        said(&[&facts[..], &[controller]].concat(), workload)
    };
    let (enabled, refused) = ("--enablePolicyException=true, --exceptionNamespace", "false; fail: name a team");
    assert_eq!(with_flags(&format!("{enabled}=ops"), pod("{}")), "true");
    assert_eq!(with_flags(&format!("{enabled}=*"), pod("{}")), "true");
    assert_eq!(with_flags(&format!("{enabled}=ops"), pod("{metadata: {name: other}}")), refused);
    assert_eq!(with_flags(&format!("{enabled}=shop"), pod("{}")), refused);
    assert_eq!(with_flags("--v=2", pod("{}")), refused);
    assert!(said(&facts, pod("{}")).starts_with("null; unknown: needs Kyverno's Deployment"));
    assert_eq!(said(&facts, pod("{metadata: {labels: {team: a}}}")), "true");
}

#[test]
fn a_webhook_holds_back_requests_only_from_a_policy_that_it_was_written_for() {
    let webhook = "{webhooks: [{name: validate.kyverno.svc-fail,
        namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: other}}}]}";
    let webhooks = object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "kyverno", webhook);
    let answer = |rest| said(&[webhooks.clone(), with(cluster_policy(TEAM), rest)], pod("{}"));
    assert_eq!(answer("{metadata: {uid: '1'}}"), "true");
    assert_eq!(answer("{}"), "false; fail: name a team");
    let conditions =
        "{spec: {webhookConfiguration: {matchConditions: [{name: a, expression: request.namespace == 'prod'}]}}}";
    assert_eq!(answer(conditions), "true");
}

#[test]
fn the_failure_policy_excuses_no_error_in_a_validation() {
    let [policy, _] = validating("object.spec.absent");
    let policy =
        with(policy, "{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, spec: {failurePolicy: Ignore}}");
    assert!(said(std::slice::from_ref(&policy), pod("{}")).starts_with("false; error"));
    let policy = with(policy, "{spec: {matchConditions: [{name: a, expression: object.spec.absent}]}}");
    assert!(said(&[policy], pod("{}")).starts_with("true"));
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
