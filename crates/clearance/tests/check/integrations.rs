//! Helm, Kustomize, Git and `kubectl`.
#![cfg(unix)]

use std::{env, fs, path::Path, process::Command};

use clearance_manifest::to_yaml;
use clearance_testkit::{conda_program, kubectl, test};
use serde_json::{Value, json};

use crate::{clearance, deployment, documentation::root, pod, rule_names};

const PROGRAM: &str = env!("CARGO_BIN_EXE_clearance");

fn write(folder: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }
}

/// The status, report and standard error of `check` in `folder`, with only `tool`'s folder on the path.
fn check(folder: &Path, tool: &Path, flags: &str) -> (i32, Value, String) {
    let mut command = Command::new(PROGRAM);
    command
        .args(["check", "-o", "json"])
        .args(flags.split_whitespace())
        .current_dir(folder)
        .env("PATH", tool.parent().unwrap());
    let output = command.output().unwrap();
    (
        output.status.code().unwrap(),
        serde_json::from_slice(&output.stdout).unwrap_or_default(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

fn places(report: &Value) -> Vec<String> {
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| format!("{}:{}", one["file"].as_str().unwrap(), one["line"]))
        .collect()
}

#[test]
fn a_chart_is_rendered_with_its_values_and_a_finding_names_its_template() {
    let (folder, helm) = (tempfile::tempdir().unwrap(), conda_program("kubernetes-helm", "4.2.0", "helm"));
    let template = "{{- /* a\n  pod */ -}}\napiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers: [{name: web, image: web}]\n  hostPID: {{ .Values.debug }}\n";
    write(
        folder.path(),
        &[
            ("app/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n"),
            ("app/values.yaml", "debug: false\n"),
            ("app/templates/pod.yaml", template),
            ("debug.txt", "debug: true\n"),
        ],
    );
    let run = |flags: &str| check(folder.path(), &helm, &format!("app --level baseline {flags}"));
    assert_eq!(run("").0, 0);
    for flags in ["--set debug=true", "--values debug.txt"] {
        assert_eq!(places(&run(flags).1), ["app/templates/pod.yaml:8"]);
    }
    let (status, _, said) = run("--values missing.yaml");
    assert!(status == 2 && said.contains("app (rendered): helm could not render it"), "{said}");
    for (status, _, said) in [run("--no-render"), check(folder.path(), &folder.path().join("nothing"), "app")] {
        assert!(status == 2 && said.contains("Run: helm template ./app | clearance check -"), "{said}");
    }
}

#[test]
fn a_finding_in_a_chart_is_at_its_own_object_and_container() {
    let (folder, helm) = (tempfile::tempdir().unwrap(), conda_program("kubernetes-helm", "4.2.0", "helm"));
    let pod = |name: &str, agent: &str| {
        format!(
            "---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: {{{{ .Release.Name }}}}-{name}\nspec:\n  containers:\n  \
             {{{{- if false }}}}\n  - {{name: debug, image: debug}}\n  {{{{- end }}}}\n  \
             - name: app\n    image: {{{{ .Chart.Name }}}}:{{{{ .Chart.Version }}}}\n    securityContext:\n      privileged: {{{{ false }}}}\n  \
             - name: agent\n    image: agent\n    securityContext:\n      {agent}\n"
        )
    };
    let template = pod("web", "privileged: {{ true }}") + &pod("jobs", "{{- toYaml .Values | nindent 6 }}");
    let chart = ("Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    write(folder.path(), &[chart, ("values.yaml", "privileged: true\n"), ("templates/pods.yaml", &template)]);
    let mut found = places(&check(folder.path(), &helm, "--level baseline").1);
    found.sort();
    assert_eq!(found, ["templates/pods.yaml:18", "values.yaml:1"]);
}

#[test]
fn an_overlay_is_judged_with_its_patches_and_its_base_is_not_judged_alone() {
    let folder = tempfile::tempdir().unwrap();
    let base = to_yaml(&deployment(json!({"hostIPC": true, "hostPID": true})));
    let patch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, namespace: shop}\nspec: {template: {spec: {hostIPC: false}}}\n";
    write(
        folder.path(),
        &[
            ("base/kustomization.yaml", "resources: [web.yaml]\n"),
            ("base/web.yaml", &base),
            ("prod/kustomization.yaml", "resources: [../base]\npatches: [{path: patch.yaml}]\n"),
            ("prod/patch.yaml", patch),
        ],
    );
    let (_, report, said) = check(folder.path(), &kubectl(), "--level baseline");
    assert_eq!(
        report["workloads"][0]["podSecurity"]["violations"],
        json!(["host namespaces (hostPID=true)"]),
        "{said}"
    );
    assert_eq!(places(&report), [format!("base/web.yaml:{}", base.lines().count())]);
}

#[test]
fn against_a_commit_only_the_change_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let git = |arguments: &str| {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
        assert!(
            Command::new(clearance_testkit::installed("git"))
                .args(identity)
                .args(arguments.split(' '))
                .current_dir(&folder)
                .output()
                .unwrap()
                .status
                .success()
        );
    };
    let run = |commit: &str| {
        clearance(&["check", folder.path().to_str().unwrap(), "--level=baseline", "-ojson", "--against", commit], "")
    };
    write(
        folder.path(),
        &[("old.yaml", &to_yaml(&pod(json!({"hostPID": true})))), ("web.yaml", &to_yaml(&deployment(json!({}))))],
    );
    ["init", "add .", "commit -m first"].into_iter().for_each(git);
    assert_eq!((run("HEAD").status, &run("HEAD").json()["findings"]), (0, &json!([])));

    write(folder.path(), &[("web.yaml", &to_yaml(&deployment(json!({"hostIPC": true}))))]);
    assert_eq!((run("HEAD").status, rule_names(&run("HEAD").json())), (1, vec!["change-needs-more", "pod-security"]));
    assert!(run("elsewhere").stderr.starts_with("error: cannot find `elsewhere`"));
}

#[test]
fn kubectl_runs_it_as_a_plugin() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(PROGRAM, folder.path().join("kubectl-clearance")).unwrap();
    let output =
        Command::new(kubectl()).args(["clearance", "check", "--help"]).env("PATH", folder.path()).output().unwrap();
    assert!(String::from_utf8(output.stdout).unwrap().contains("Usage: kubectl clearance check"));
}

/// Runs one of the action's steps as a runner does, and returns whether it succeeded.
fn action_step(name: &str, runner: &Path, variables: &[(&str, &str)]) -> bool {
    let files = [("GITHUB_PATH", "path"), ("GITHUB_OUTPUT", "output"), ("RUNNER_TEMP", "")];
    let path =
        format!("{}:{}", fs::read_to_string(runner.join("path")).unwrap_or_default().trim(), env::var("PATH").unwrap());
    let mut step = Command::new(root().join("packaging/action").join(name));
    step.current_dir(root()).env("PATH", path).envs(files.map(|(name, file)| (name, runner.join(file))));
    step.envs(variables.iter().copied()).status().unwrap().success()
}

#[test]
fn the_action_installs_a_release_and_writes_sarif() {
    clearance_testkit::installed("curl");
    let (runner, server) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let release = server.path().join("shop/clearance/releases/download/v1.0.0");
    // Packing the program itself would take seconds.
    write(&release, &[("clearance", &format!("#!/bin/sh\nexec '{PROGRAM}' \"$@\"\n"))]);
    let pack = "chmod +x clearance && tar -czf clearance-darwin-arm64.tar.gz ./clearance";
    assert!(Command::new("sh").args(["-c", pack]).current_dir(&release).status().unwrap().success());
    let url = format!("file://{}", server.path().display());
    let tag = [("GITHUB_SERVER_URL", url.as_str()), ("REPOSITORY", "shop/clearance"), ("REF", "v1.0.0")];
    assert!(action_step(
        "install",
        runner.path(),
        &[&tag[..], &[("RUNNER_OS", "macOS"), ("RUNNER_ARCH", "ARM64")]].concat()
    ));

    let check =
        |arguments| action_step("check", runner.path(), &[("TARGET", "examples/shop"), ("ARGUMENTS", arguments)]);
    let read = |name: &str| fs::read_to_string(runner.path().join(name)).unwrap();
    assert!(check("--level=privileged\n\n--kube-version=1.30\n") && check(""));
    assert_eq!(read("output"), "status=0\nstatus=1\n");
    assert_eq!(
        serde_json::from_str::<Value>(&read("clearance.sarif")).unwrap()["runs"][0]["results"][0]["ruleId"],
        "pod-security"
    );
    assert!(!check("--no-such-flag"), "there is nothing to upload");
}

#[test]
fn the_manual_page_lists_the_commands() {
    let page = clearance(&["man"], "").stdout;
    assert!(page.contains(".TH clearance 1") && page.contains(r"clearance\-check(1)"), "{page}");
}
