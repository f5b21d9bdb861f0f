//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy.

use crate::support::*;

const VALIDATING: &str = "ValidatingAdmissionPolicy";

#[test]
fn a_policy_sees_the_pod_that_the_cluster_completes() {
    let completed = validating(
        "object.spec.containers[0].resources.requests.cpu == '250m' && !has(object.spec.hostNetwork) \
         && size(object.spec.tolerations) == 2 && 'pod-template-hash' in object.metadata.labels",
    );
    let spec = "{spec: {hostNetwork: false, containers: [{name: web, image: web, resources: {limits: {cpu: 0.25}}}]}}";
    assert_eq!(said(&completed, deployment(spec)), "true");
}

#[test]
fn the_action_and_the_failure_policy_decide_what_an_objection_does() {
    let failing = "{validations: [{expression: 'false', messageExpression: \"'no ' + object.metadata.name\"}]}";
    assert_eq!(said(&bound(VALIDATING, failing, "{}"), pod("{}")), "false; fail: no web");
    assert_eq!(said(&bound(VALIDATING, failing, "{validationActions: [Warn]}"), pod("{}")), "true; fail: no web");
    assert_eq!(said(&bound(VALIDATING, failing, "{}")[..1], pod("{}")), "true");
    let erring = |policy| format!("{{failurePolicy: {policy}, validations: [{{expression: object.absent == 1}}]}}");
    assert!(said(&bound(VALIDATING, &erring("Fail"), "{}"), pod("{}")).starts_with("false; error"));
    assert!(said(&bound(VALIDATING, &erring("Ignore"), "{}"), pod("{}")).starts_with("true; error"));
}

#[test]
fn missing_parameters_and_users_are_unknown_and_named() {
    let policy = bound(
        VALIDATING,
        "{paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: params.data.open == 'yes'}]}",
        "{paramRef: {name: limits, parameterNotFoundAction: Deny}}",
    );
    assert_eq!(said(&policy, pod("{}")), "null; unknown: needs ConfigMap `shop/limits`");
    let limits = object("v1", "ConfigMap", "limits", "{metadata: {namespace: shop}, data: {open: 'yes'}}");
    assert_eq!(said(&[&policy[..], &[limits]].concat(), pod("{}")), "true");
    let by_user = validating("request.userInfo.username != 'jo'");
    assert_eq!(said(&by_user, pod("{}")), "null; unknown: needs the user who applies it (`--as`)");
    assert_eq!(said(&by_user, deployment("{}")), "true");
}

#[test]
fn the_authorizer_is_the_rbac_of_the_facts() {
    let policy =
        validating("authorizer.serviceAccount('shop', 'default').group('').resource('nodes').check('get').allowed()");
    let rbac = |kind, rest| object("rbac.authorization.k8s.io/v1", kind, "nodes", rest);
    let grant = [
        rbac("ClusterRole", "{rules: [{apiGroups: [''], resources: [nodes], verbs: [get]}]}"),
        rbac(
            "ClusterRoleBinding",
            "{roleRef: {kind: ClusterRole, name: nodes}, subjects: [{kind: ServiceAccount, namespace: shop, name: default}]}",
        ),
    ];
    assert!(said(&policy, pod("{}")).starts_with("false; fail"));
    assert_eq!(said(&[policy, grant].concat(), pod("{}")), "true");
}

#[test]
fn a_decimal_quantity_has_no_cap() {
    let huge = "quantity('9999999999999999999999G')";
    let holds = format!("{huge}.asApproximateFloat() > 1e30 && {huge}.isGreaterThan(quantity('1e25'))");
    assert_eq!(said(&validating(&holds), pod("{}")), "true");
}
