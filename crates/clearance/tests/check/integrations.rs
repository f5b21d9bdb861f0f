//! Helm, Kustomize, Git, `kubectl` and browsers.
#![cfg(unix)]

use std::{env, fs, path::Path, process::Command};

use clearance::manifest::to_yaml;
use clearance_testkit::{conda_program, kubectl};
use serde_json::{Value, json};

use crate::{clearance, deployment, pod, rule_names, stream};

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
            Command::new("git")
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

#[test]
fn the_manual_page_lists_the_commands() {
    let page = clearance(&["man"], "").stdout;
    assert!(page.contains(".TH clearance 1") && page.contains(r"clearance\-check(1)"), "{page}");
}

#[test]
#[ignore = "needs chromium, which .ci/run installs"]
fn in_a_browser_the_page_filters_and_hostile_names_stay_text() {
    let hostile = "</script><img src=x onerror=\"document.title='owned'\"><!--";
    let named = |name: String| {
        let mut pod = pod(json!({"hostPID": true}));
        pod["metadata"] = json!({"name": name, "namespace": name});
        pod
    };
    let pods: Vec<_> = (0..500).map(|index| format!("pod-{index}")).chain([hostile.into()]).map(named).collect();
    let folder = tempfile::tempdir().unwrap();
    write(
        folder.path(),
        &[("report.html", &clearance(&["check", "-", "--platform=openshift", "-ohtml"], &stream(&pods)).stdout)],
    );
    let document = |filter: &str| {
        let quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
        let mut browser = Command::new("chromium");
        browser.args(quiet.split(' ')).arg(format!("--user-data-dir={}/profile", folder.path().display()));
        // Chromium does not start its sandbox as root.
        browser.args(
            (std::os::unix::fs::MetadataExt::uid(&folder.path().metadata().unwrap()) == 0).then_some("--no-sandbox"),
        );
        let output = browser
            .args(["--dump-dom", &format!("file://{}/report.html#{filter}", folder.path().display())])
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let all = document("");
    assert!(
        all.contains("<output>501 of 501</output>")
            && all.contains("Who holds which SCC</h2>")
            && all.matches("<tr>").count() < 70
    );
    let filtered = document("findings=onerror");
    assert!(filtered.contains("<output>1 of 501</output>") && filtered.contains("&lt;/script&gt;&lt;img"));
    assert!(!filtered.contains("<img") && filtered.contains("<title>clearance</title>"));
}
