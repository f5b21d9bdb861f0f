//! A policy is untrusted: it reaches nothing outside the facts, and it ends.

use clearance_testkit::test;

use crate::support::*;

#[test]
fn no_message_shows_a_secret_s_data() {
    let secret = object("v1", "Secret", "key", "{metadata: {namespace: shop}, stringData: {key: hunter2}}");
    let copier = cluster_policy(
        "{match: {any: [{resources: {kinds: [Secret]}}]}, validate: {message: '{{ request.object }} {{ request.object.stringData.key }}', deny: {}}}",
    );
    let printer = rego("msg := sprintf(\"%v\", [input.review.object])", "{spec: {match: null}}");
    for format in ["text", "json"] {
        let run = run(&format!("check - -o {format}"), &[&printer[..], &[copier.clone(), secret.clone()]].concat());
        assert!(run.stdout.contains("refuses Secret `key`") && !run.stdout.contains("hunter2"), "{}", run.stdout);
    }
}
