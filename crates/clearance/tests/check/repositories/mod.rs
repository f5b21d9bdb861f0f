//! Repositories of charts, overlays, releases and applications, with the real `helm` and `kustomize`.
#![cfg(unix)]

mod application_sets;
mod argo;
mod cache;
mod causes;
mod charts;
mod fixing;
mod flux;
mod gate;
mod overlays;
mod pulling;
mod quiet;
mod real_flux;
mod safety;
mod secrets;
mod upgrades;
mod values;

use std::{env, fs, path::Path, process::Command};

use clearance_testkit::{Run, conda_program};
use itertools::Itertools;
use serde_json::Value;

const WEB: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: web
";

/// [`WEB`], with one line in its container's security context, which is line 15.
fn web_with(setting: &str) -> String {
    format!("{WEB}          securityContext:\n            {setting}\n")
}

const ORIGIN: &str = "https://git.example/team/shop.git";

/// Each finding as `SEVERITY RULE`, in order.
fn rules(report: &Value) -> Vec<String> {
    let text = |one: &Value| format!("{} {}", one["severity"], one["rule"]).replace('"', "");
    report["findings"].as_array().unwrap().iter().map(text).sorted().collect()
}

/// A folder of files, with Helm's own folders beside it.
struct Repository(tempfile::TempDir);

impl Repository {
    fn new(files: &[(&str, &str)]) -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        repository.write(files);
        repository
    }

    /// With the chart `charts/web`, whose container takes the value `securityContext`.
    fn with_chart(values: &str, files: &[(&str, &str)]) -> Self {
        let repository = Self::new(files);
        let template = web_with("{{- toYaml .Values.securityContext | nindent 12 }}");
        repository.write(&[
            ("charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
            ("charts/web/values.yaml", values),
            ("charts/web/templates/web.yaml", &template.replacen("name: web", "name: {{ .Release.Name }}", 1)),
        ]);
        repository
    }

    fn write(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            let path = self.0.path().join("shop").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join("shop").join(name)).unwrap()
    }

    fn shell(&self, line: &str) -> Run {
        if line.contains("git ") {
            clearance_testkit::installed("git");
        }
        let programs = [
            env!("CARGO_BIN_EXE_clearance").into(),
            conda_program("kubernetes-helm", "4.2.0", "helm"),
            conda_program("kustomize", "5.8.1", "kustomize"),
        ];
        let folders = programs.iter().map(|program: &std::path::PathBuf| program.parent().unwrap().display()).join(":");
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(self.0.path().join("shop"));
        shell
            .env("PATH", format!("{folders}:{}", env::var("PATH").unwrap()))
            .env("KUBECONFIG", self.0.path().join("none"));
        shell.envs(
            ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "XDG_CACHE_HOME"]
                .map(|name| (name, self.0.path().join(name))),
        );
        shell.output().unwrap().into()
    }

    fn run(&self, arguments: &str) -> Run {
        self.shell(&format!("clearance {arguments}"))
    }

    fn check(&self, arguments: &str) -> Value {
        let report = self.run(&format!("check -o json {arguments}")).json();
        assert_eq!(report["errors"], serde_json::json!([]));
        for finding in report["findings"].as_array().unwrap() {
            assert!(
                self.0.path().join("shop").join(Path::new(finding["file"].as_str().unwrap())).is_file(),
                "{finding}"
            );
        }
        report
    }

    /// Makes it a clone of [`ORIGIN`].
    fn clone_of_origin(self) -> Self {
        self.shell(&format!("git init -q && git remote add origin {ORIGIN}")).expect_success();
        self
    }

    fn commit(&self) {
        let commit = "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm first";
        self.shell(&format!("git init -q && git add . && {commit}")).expect_success();
    }
}

/// Each workload as `NAMESPACE/NAME ADMITTED`, in order.
fn verdicts(report: &Value) -> Vec<String> {
    let text = |one: &Value| format!("{}/{} {}", one["namespace"], one["name"], one["admitted"]).replace('"', "");
    report["workloads"].as_array().unwrap().iter().map(text).sorted().collect()
}

/// Each finding of `rule` as `FILE:LINE MESSAGE; NOTES; HELP`.
fn said(report: &Value, rule: &str) -> Vec<String> {
    let text =
        |one: &Value| format!("{}:{} {}; {}; {}", one["file"], one["line"], one["message"], one["notes"], one["help"]);
    let own = report["findings"].as_array().unwrap().iter().filter(|one| one["rule"] == rule);
    own.map(|one| text(one).replace('"', "")).collect()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text}"));
}

/// A HelmRelease `web` in `shop` of the repository's own chart, with more lines of its `spec`.
fn release(more: &str) -> String {
    format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: web, namespace: shop}}\nspec:\n  \
         chart: {{spec: {{chart: charts/web, sourceRef: {{kind: GitRepository, name: flux-system}}}}}}\n{more}"
    )
}

fn flux_kustomization(name: &str, more: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n{more}"
    )
}

fn application(more: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: web}}\nspec:\n  destination: {{namespace: shop}}\n{more}"
    )
}
