//! What the user gets of a policy's verdict: lines, waivers, severities, fixes and changes.

use std::fs;

use clearance_manifest::Input;
use clearance_run::{Loaded, Report};
use clearance_testkit::test;
use serde_json::{Value, json};

use crate::support::*;

const READ_ONLY: &str = "{validate: {message: no writing, pattern: {spec: {containers: [{securityContext: {readOnlyRootFilesystem: true}}]}}}}";

fn load(facts: &str, subjects: &str) -> Loaded {
    let input = |name: &str, text: &str| vec![Input::Bytes { name: name.into(), bytes: text.into() }];
    Loaded::read(Default::default(), input("facts", facts), input("subjects", subjects))
}

#[test]
fn a_finding_has_the_workload_s_line_and_the_policy_s() {
    let writable = "{spec: {containers: [{name: web, image: web, securityContext: {readOnlyRootFilesystem: false}}]}}";
    let objects = [cluster_policy(READ_ONLY), deployment(writable)];
    let (text, report) = (stream(&objects), run("check - -o json", &objects).json());
    let line = |place: &Value| text.lines().nth(place["line"].as_u64().unwrap() as usize - 1).unwrap().trim();
    let finding = &report["findings"][0];
    assert_eq!(finding["message"], "policy `own` refuses Deployment `web`: no writing");
    assert_eq!(
        [line(finding), line(&finding["related"][0])],
        ["readOnlyRootFilesystem: false", "readOnlyRootFilesystem: true"]
    );
    assert!(run("why deploy/web -", &objects).stdout.contains("Kyverno `own` refuses"));
}

#[test]
fn a_policy_that_does_not_compile_is_an_error_at_its_line() {
    let broken = [
        (validating("object.").to_vec(), "expression"),
        (rego("msg := := 1", "{}").to_vec(), "rego"),
        (vec![cluster_policy("{validate: {foreach: [{list: 'a[', deny: {}}]}}")], "list"),
    ];
    for (objects, key) in broken {
        let run = run("check - -o json", &objects);
        let finding = &run.json()["findings"][0];
        assert_eq!((run.status, &finding["rule"]), (1, &json!("policy-invalid")));
        assert!(stream(&objects).lines().nth(finding["line"].as_u64().unwrap() as usize - 1).unwrap().contains(key));
    }
}

#[test]
fn one_policy_is_waived_baselined_or_given_a_severity_and_another_is_not() {
    let policies = [cluster_policy(READ_ONLY), with(cluster_policy(READ_ONLY), "{metadata: {name: other}}")];
    let folder = tempfile::tempdir().unwrap();
    let left = |flags: &str, workload| {
        let report = run(format!("check - -o json {flags}").trim(), &[&policies[..], &[workload]].concat()).json();
        let said = |one: &Value| {
            format!("{} {}", one["severity"], one["message"].as_str().unwrap().split('`').nth(1).unwrap())
        };
        report["findings"].as_array().unwrap().iter().map(said).collect::<Vec<_>>().join(", ").replace('"', "")
    };
    assert_eq!(left("", pod("{metadata: {annotations: {waive.clearance.dev/policy.own: caches}}}")), "error other");

    let (config, baseline) = (folder.path().join("config.yaml"), folder.path().join("baseline.json"));
    fs::write(&config, "version: 1\nrules: {policy.own: note}").unwrap();
    assert_eq!(left(&format!("--config {}", config.display()), pod("{}")), "error other, note own");

    run(&format!("check - --write-baseline {}", baseline.display()), &[policies[0].clone(), pod("{}")]);
    assert_eq!(left(&format!("--baseline {}", baseline.display()), pod("{}")), "error other");
}

#[test]
fn fix_makes_the_edit_that_a_pattern_spells_out() {
    let fixed = run("fix -", &[cluster_policy(READ_ONLY), deployment("{}")]).expect_success();
    let objects = clearance_manifest::objects_in(&fixed);
    let context = &objects[1]["spec"]["template"]["spec"]["containers"][0]["securityContext"];
    assert_eq!(*context, json!({"readOnlyRootFilesystem": true}));
}

#[test]
fn fix_does_not_call_an_edit_a_cure_if_a_policy_refuses_it() {
    let objects = [&validating("!has(object.spec.securityContext.seccompProfile)")[..], &[pod("{}")]].concat();
    let run = run("fix - --level restricted", &objects);
    assert!(run.status == 1 && run.stderr.contains("ValidatingAdmissionPolicy 'own'"), "{}", run.stderr);
}

#[test]
fn fix_fails_on_a_refused_object_that_is_no_workload() {
    let rule = "{match: {any: [{resources: {kinds: [Service]}}]}, validate: {pattern: {spec: {type: '!NodePort'}}}}";
    let run = run("fix -", &[cluster_policy(rule), object("v1", "Service", "web", "{spec: {type: NodePort}}")]);
    assert!(run.status == 1 && run.stderr.contains("left Service"), "{}", run.stderr);
}

#[test]
fn a_new_policy_names_the_workloads_that_it_will_refuse_once_each() {
    let (workloads, policy) = (stream(&[deployment("{}")]), stream(&[cluster_policy(READ_ONLY)]));
    let said = |before: Loaded, after: Loaded| {
        let report = Report::with(&after, Some(&before), &Default::default(), clearance_rules::Edits::Kept);
        report.findings.iter().map(|one| one.message.clone()).collect::<Vec<_>>()
    };
    let expected = ["policy `own` will now refuse Deployment `web`: no writing"];
    assert_eq!(said(load(&workloads, ""), load(&workloads, &policy)), expected);
    assert_eq!(said(load("", &workloads), load(&policy, &workloads)), expected);
    assert!(said(load(&workloads, &policy), load(&workloads, &policy)).is_empty());
}

#[test]
fn a_policy_s_findings_on_stored_workloads_stop_at_a_thousand_and_count_the_rest() {
    let stored = |number| with(deployment("{}"), &format!("{{metadata: {{name: web-{number}, uid: u{number}}}}}"));
    let loaded = load(&stream(&[cluster_policy(READ_ONLY)]), &stream(&(0..1003).map(stored).collect::<Vec<_>>()));
    let report = Report::new(&loaded, &Default::default());
    assert_eq!((report.findings.len(), report.verdicts().filter(|one| one.refusal.is_some()).count()), (1000, 1003));
    assert!(report.findings[999].message.contains("and 3 more workloads"), "{}", report.findings[999].message);
}

#[test]
fn an_older_snapshot_is_said_to_lack_the_policies() {
    let head = json!({"apiVersion": "clearance.dev/v1alpha1", "kind": "Snapshot", "version": 1, "release": "v1.34.3", "openshift": false});
    assert!(report(&[head], pod("{}"))["workloads"][0]["assumptions"].to_string().contains("too old to hold them"));
}

#[test]
fn many_warnings_of_one_policy_are_one_line() {
    let mut objects = vec![with(cluster_policy(READ_ONLY), "{spec: {validationFailureAction: Audit}}")];
    objects.extend((1..=5).map(|number| pod(&format!("{{metadata: {{name: web{number}}}}}"))));
    let [brief, full] = ["check -", "check - --verbose"].map(|line| run(line, &objects).expect_success());
    assert_eq!([&brief, &full].map(|text| text.matches("warning[policy-audit]").count()), [1, 5]);
    assert!(brief.contains("no writing (5 places, such as ") && !brief.contains("Pod/web"), "{brief}");
}
