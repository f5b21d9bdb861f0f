//! A policy is untrusted: it reaches nothing outside the facts, and it ends.

use crate::support::*;

#[test]
fn the_network_is_never_asked() {
    let call = rego("http.send({\"method\": \"get\", \"url\": \"http://127.0.0.1:1\"})\nmsg := \"sent\"", "{}");
    assert_eq!(said(&call, pod("{}")), "null; unknown: needs the network, for `http.send`");
    let service = cluster_policy(
        "{context: [{name: answer, apiCall: {service: {url: 'http://127.0.0.1:1'}}}],
          validate: {deny: {conditions: {any: [{key: '{{ answer }}', operator: Equals, value: 1}]}}}}",
    );
    assert_eq!(said(&[service], pod("{}")), "null; unknown: needs the network, to call a service");
}

#[test]
fn cel_stops_at_the_server_s_cost_limit() {
    let loops =
        ('a'..='h').fold("true".to_owned(), |inner, name| format!("[0,1,2,3,4,5,6,7,8,9].all({name}, {inner})"));
    let answer = said(&validating(&loops), pod("{}"));
    assert!(answer.starts_with("false; error") && answer.ends_with("actual cost limit exceeded"), "{answer}");
}

#[test]
fn what_would_take_all_memory_is_unknown() {
    let range = rego("count(numbers.range(1, 10000000000)) > 0\nmsg := \"counted\"", "{}");
    assert_eq!(
        said(&range, pod("{}")),
        "null; unknown: takes more than the limit of 16000000 steps or the memory that they allow"
    );
    let doubled = (0..40).fold("['ab']".to_owned(), |list, _| format!("{list}.map(s, s + s)"));
    let [policy, _] = validating(&format!("size({doubled}[0]) > 0"));
    let policy = with(policy, "{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy}");
    assert!(said(&[policy], pod("{}")).starts_with("null; unknown: takes more than the limit"));
}
