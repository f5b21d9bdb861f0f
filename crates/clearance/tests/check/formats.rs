//! Outputs and exit statuses.

use std::process::{Command, Stdio};

use clearance_testkit::test;
use serde_json::json;

use crate::{clearance, pod, stream};

const HOSTILE: &str = "a\u{1b}[2J\n::error::[x](y){0}%0A";

fn hostile_run(format: &str) -> String {
    let mut pod = pod(json!({"hostPID": true}));
    pod["metadata"]["name"] = json!(HOSTILE);
    clearance(&["check", "-", "--level", "baseline", "-o", format], &stream(&[pod])).stdout
}

#[test]
fn a_name_stays_text_in_every_format() {
    let text = hostile_run("text");
    assert!(!text.contains('\u{1b}') && text.contains(r"Pod/a\u{1b}[2J\n::error::"), "{text}");
    let github = hostile_run("github");
    assert_eq!(github.lines().filter(|line| line.starts_with("::")).count(), 2, "the name is invalid, too");
    assert!(
        github.contains("\n::error file=<stdin>,line=15,col=5,title=pod-security::") && github.contains("{0}%250A"),
        "{github}"
    );
    let parse = |format| serde_json::from_str::<serde_json::Value>(&hostile_run(format)).unwrap();
    assert_eq!(parse("json")["workloads"][0]["name"], HOSTILE);
    let sarif = parse("sarif");
    let result = &sarif["runs"][0]["results"][1];
    assert!(result["message"]["text"].as_str().unwrap().contains(r"\[x\](y){{0}}"));
    let location = json!({"artifactLocation": {"uri": "%3Cstdin%3E"}, "region": {"startLine": 15, "startColumn": 5}});
    assert_eq!((&sarif["version"], &result["locations"][0]["physicalLocation"]), (&json!("2.1.0"), &location));
}

#[test]
fn unreadable_input_is_status_2_and_hides_nothing() {
    let run = clearance(&["check", "examples/shop", "missing.yaml", "-", "-o", "json"], "kind: [");
    assert_eq!((run.status, run.json()["workloads"].as_array().unwrap().len()), (2, 3));
    assert!(
        run.stderr.contains("error: <stdin>:1: invalid YAML") && run.stderr.contains("error: missing.yaml: "),
        "{}",
        run.stderr
    );
}

#[test]
fn no_objects_at_all_is_an_error() {
    let run = clearance(&["check", "-"], "# nothing\n---\n");
    assert_eq!((run.status, run.stderr.as_str()), (2, "error: found no Kubernetes objects in `-`\n"));
}

#[test]
fn only_errors_fail_a_run() {
    assert_eq!(["examples/shop", "examples/shop/web.yaml"].map(|path| clearance(&["check", path], "").status), [1, 0]);
}

#[test]
fn colour_follows_the_environment() {
    let has_colour = |variables: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_clearance"));
        command.args(["check", "../../examples/shop"]).env_clear().envs(variables.iter().map(|name| (name, "1")));
        command.output().unwrap().stdout.contains(&0x1b)
    };
    assert_eq!([&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(has_colour), [false, true, false]);
}

#[test]
fn a_closed_pipe_is_quiet() {
    for arguments in [&["check", "../../examples/shop/web.yaml"][..], &["rules"], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Command::new(env!("CARGO_BIN_EXE_clearance"))
            .args(arguments)
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]), "{arguments:?}");
    }
}

#[test]
fn no_excerpt_holds_a_nested_secret_or_the_value_of_a_variable() {
    let inputs = [
        "kind: Template\napiVersion: template.openshift.io/v1\nobjects:\n- kind: Secret\n  stringData: {a: CANARY, a: CANARY}",
        "kind: Pod\napiVersion: v1\nmetadata: {name: web}\n\
         spec: {hostPID: true, containers: [{name: a, image: a, env: [{name: A, value: CANARY, value: CANARY}]}]}",
    ];
    for input in inputs {
        let run = crate::clearance(&["check", "-", "--level", "baseline"], input);
        assert!(run.stdout.contains("<stdin>:") && !run.stdout.contains("CANARY"), "{}", run.stdout);
    }
}

#[test]
fn the_formats_for_other_ci_systems_hold_each_finding_as_text() {
    let gitlab: serde_json::Value = serde_json::from_str(&hostile_run("gitlab")).unwrap();
    assert_eq!((&gitlab[1]["check_name"], &gitlab[1]["severity"]), (&json!("pod-security"), &json!("critical")));
    assert_eq!(gitlab[1]["location"], json!({"path": "<stdin>", "lines": {"begin": 15}}));
    assert_ne!(gitlab[0]["fingerprint"], gitlab[1]["fingerprint"]);

    let junit = hostile_run("junit");
    assert!(
        junit.contains(r#"tests="2" failures="2" errors="0""#) && junit.contains("file=\"&lt;stdin&gt;\""),
        "{junit}"
    );
    assert!(!junit.contains('\u{1b}') && junit.contains("&quot;baseline:latest&quot;"), "{junit}");
    let unread = clearance(&["check", "examples/shop", "missing.yaml", "-o", "junit"], "").stdout;
    assert!(unread.contains(r#"tests="4" failures="1" errors="1""#), "{unread}");

    let markdown = hostile_run("markdown");
    let outside_code: String = markdown.split('`').step_by(2).collect();
    assert!(
        markdown.contains("[x](y)") && !outside_code.contains("[x]") && outside_code.contains("2 errors"),
        "{markdown}"
    );
}

#[test]
fn a_controller_and_its_running_pod_are_one_workload() {
    let mut running = pod(json!({}));
    let owner =
        json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d8c", "uid": "1", "controller": true});
    running["metadata"] = json!({"name": "web-5d8c-x", "namespace": "shop", "uid": "2", "ownerReferences": [owner]});
    let total = clearance(&["check", "-"], &stream(&[crate::support::deployment(json!({})), running])).stdout;
    assert!(total.contains("1 workload among 2 objects; 1 admitted"), "{total}");
}
