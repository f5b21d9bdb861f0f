//! The volume and SELinux gates and commands, through the command line.
#![cfg(test)]

mod denials;
mod labels;
mod ownership;
#[cfg(unix)]
mod trees;

use std::{fs, path::Path, process::Command};

use serde_json::{Value, json};

/// What a run wrote.
struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Run {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {}{}", self.stdout, self.stderr))
    }

    #[track_caller]
    fn assert_says(&self, status: i32, words: &str) {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(self.status == status && said.contains(words), "status {}: {said}", self.status);
    }
}

/// Runs a command line, whose words are separated by spaces, in `folder`.
fn clearance(folder: impl AsRef<Path>, line: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_clearance"));
    let output = command.current_dir(&folder).args(line.split_whitespace()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn example(name: &str) -> String {
    format!("{}/../../examples/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The report on `objects`, under a configuration with these sections.
fn check(objects: &[Value], config: &str, flags: &[&str]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.json"), json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())
        .unwrap();
    fs::write(folder.path().join(".clearance.yaml"), format!("version: 1\n{config}")).unwrap();
    let run = clearance(&folder, &format!("check in.json -o json {}", flags.join(" ")));
    assert!(run.status < 2, "{}", run.stderr);
    run.json()
}

fn rules(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["rule"].as_str().unwrap()).collect()
}

fn object(kind: &str, name: &str, mut rest: Value) -> Value {
    rest["apiVersion"] = json!(if matches!(kind, "StorageClass" | "CSIDriver") { "storage.k8s.io/v1" } else { "v1" });
    rest["kind"] = json!(kind);
    rest["metadata"]["name"] = json!(name);
    rest
}

fn pod(context: Value, mut volume: Value) -> Value {
    volume["name"] = json!("data");
    let container = json!({"name": "app", "image": "app", "volumeMounts": [{"name": "data", "mountPath": "/data"}]});
    object("Pod", "app", json!({"spec": {"securityContext": context, "containers": [container], "volumes": [volume]}}))
}

fn claimant(context: Value) -> Value {
    pod(context, json!({"persistentVolumeClaim": {"claimName": "data"}}))
}

fn claim() -> Value {
    object(
        "PersistentVolumeClaim",
        "data",
        json!({"spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "main", "resources": {"requests": {"storage": "1Gi"}}}}),
    )
}

/// A volume that is reserved for [`claim`].
fn bound(mode: &str, key: &str, source: Value) -> Value {
    let spec = json!({"claimRef": {"namespace": "default", "name": "data"}, "accessModes": [mode],
        "capacity": {"storage": "1Ti"}, key: source});
    object("PersistentVolume", "data", json!({"spec": spec}))
}
