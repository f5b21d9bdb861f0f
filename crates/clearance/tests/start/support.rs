//! Runs the program in a folder of its own.

use std::{fs, path::PathBuf, process::Command};

pub use clearance_testkit::Run;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::image::{Image, NAME};

/// A pod of the usual image, with these fields in its `spec` and in its container.
pub fn pod(mut spec: Value, mut container: Value) -> Value {
    container["name"] = json!("web");
    container.as_object_mut().unwrap().entry("image").or_insert(json!(NAME));
    spec["containers"] = json!([container]);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
}

/// The same with only security contexts.
pub fn secured(own: Value, of_container: Value) -> Value {
    pod(json!({"securityContext": own}), json!({"securityContext": of_container}))
}

/// A folder with `pod.yaml`, which is the home and the cache too.
pub struct Desk(TempDir);

impl Desk {
    pub fn new(pod: &Value) -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        desk.write("pod.yaml", clearance_manifest::to_yaml(pod));
        desk
    }

    /// With `image` in the layout `layout`.
    pub fn with(image: &Image, pod: &Value) -> Self {
        let desk = Self::new(pod);
        image.write_layout(&desk.path("layout"));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn run(&self, arguments: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_clearance"));
        command.envs(["HOME", "XDG_CACHE_HOME", "XDG_RUNTIME_DIR", "DOCKER_CONFIG"].map(|name| (name, self.0.path())));
        command.args(arguments.split_whitespace()).current_dir(&self.0).output().unwrap().into()
    }

    pub fn report(&self, flags: &str) -> Value {
        self.run(&format!("check pod.yaml -o json {flags}")).json()
    }

    pub fn container(&self, flags: &str) -> Value {
        self.report(flags)["workloads"][0]["containers"][0].take()
    }

    /// Each finding as `severity rule: message`.
    pub fn findings(&self, flags: &str) -> Vec<String> {
        let line =
            |one: &Value| format!("{} {}: {}", text(&one["severity"]), text(&one["rule"]), text(&one["message"]));
        self.report(flags)["findings"].as_array().unwrap().iter().map(line).collect()
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
