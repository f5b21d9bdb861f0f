//! The configuration, waivers and baselines.

use std::fs;

use clearance_testkit::test;
use serde_json::json;

use crate::{clearance, deployment, pod, report, rule_names, stream, support::Run};

fn with_config(text: &str, flags: &[&str]) -> Run {
    let file = tempfile::Builder::new().suffix(".yaml").tempfile().unwrap();
    fs::write(&file, text).unwrap();
    let arguments = [&["check", "-", "--config", file.path().to_str().unwrap()], flags].concat();
    clearance(&arguments, &stream(&[pod(json!({"hostPID": true}))]))
}

#[test]
fn the_configuration_gives_defaults_that_flags_override() {
    let config = "version: 1\ndefaults:\n  level: baseline\n  kube-version: 1.30\n  output: json\n";
    let run = with_config(config, &[]);
    assert_eq!((run.status, &run.json()["summary"]["kubeVersion"]), (1, &json!("1.30")));
    assert_eq!(with_config(config, &["--level", "privileged"]).status, 0);
}

#[test]
fn the_configuration_changes_severities() {
    let run = |setting: &str| {
        with_config(&format!("version: 1\nrules: {{pod-security: {setting}}}"), &["--level=baseline", "-ojson"])
    };
    assert_eq!((run("warning").status, &run("warning").json()["findings"][0]["severity"]), (0, &json!("warning")));
    assert_eq!(run("off").json()["findings"], json!([]));
}

#[test]
fn a_mistake_in_the_configuration_is_named_with_its_line() {
    let cases = [
        ("version: 2", ":1: version: this release of clearance reads version 1, not 2"),
        ("defaults: {}", ":1: missing field `version`"),
        ("version: 1\ndefaults:\n  levle: baseline", ":3: defaults.levle: unknown field `levle`"),
        (
            "version: 1\nrules:\n  pod-securty: off",
            ":3: rules.pod-securty: no rule is named `pod-securty`; the nearest is `pod-security`",
        ),
    ];
    for (text, message) in cases {
        let run = with_config(text, &[]);
        assert!(run.status == 2 && run.stderr.contains(message), "{}", run.stderr);
    }
}

#[test]
fn a_waiver_counts_only_with_a_reason() {
    let waived = |reason: &str| {
        let mut deployment = deployment(json!({"hostPID": true}));
        deployment["metadata"]["annotations"] = json!({"waive.clearance.dev/pod-security": reason});
        report("--level baseline", &[deployment])
    };
    let report = waived("profiles the node");
    assert_eq!((rule_names(&report), &report["waived"][0]["reason"]), (vec![], &json!("profiles the node")));
    assert_eq!(report["workloads"][0]["admitted"], false, "a waiver changes no verdict");
    assert_eq!(rule_names(&waived(" ")), ["ineffective-waiver", "pod-security"]);
}

#[test]
fn a_baseline_survives_moved_lines_and_hides_nothing_new() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("baseline.json");
    let with = |containers: &[(&str, bool)]| {
        let container = |(name, privileged): &(&str, bool)| json!({"name": name, "image": "app", "securityContext": {"privileged": privileged}});
        stream(&[deployment(json!({"containers": containers.iter().map(container).collect::<Vec<_>>()}))])
    };
    let status =
        |flag, input: &str| clearance(&["check", "-", "--level=baseline", flag, path.to_str().unwrap()], input).status;
    assert_eq!(status("--write-baseline", &with(&[("agent", true)])), 0);
    assert_eq!(status("--baseline", &format!("\n\n{}", with(&[("proxy", false), ("agent", true)]))), 0);
    assert_eq!(status("--baseline", &with(&[("proxy", true), ("agent", true)])), 1);

    let entry = json!({"kind": "Deployment", "namespace": "shop", "name": "web", "rule": "pod-security", "field": "spec.template.spec.containers.securityContext.privileged"});
    assert_eq!(
        serde_json::from_slice::<serde_json::Value>(&fs::read(&path).unwrap()).unwrap(),
        json!({"version": 1, "findings": [entry]})
    );
}
