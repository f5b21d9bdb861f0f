//! The volume and SELinux gates, through the command line.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail it by panicking")]

use std::{fs, process::Command};

use serde_json::{Value, json};

/// The report on `objects`, under a configuration with these sections.
fn check(objects: &[Value], config: &str, flags: &[&str]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.json"), json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())
        .unwrap();
    fs::write(folder.path().join(".clearance.yaml"), format!("version: 1\n{config}")).unwrap();
    run(Command::new(env!("CARGO_BIN_EXE_clearance")).current_dir(&folder).args(["check", "in.json"]).args(flags))
}

fn run(command: &mut Command) -> Value {
    let done = command.args(["-o", "json"]).output().unwrap();
    assert!(done.status.code() < Some(2), "{}", String::from_utf8_lossy(&done.stderr));
    serde_json::from_slice(&done.stdout).unwrap()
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
        json!({"spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "main"}}),
    )
}

#[test]
fn ownership_follows_a_claim_to_its_driver() {
    let class = |provisioner: &str| object("StorageClass", "main", json!({"provisioner": provisioner}));
    let driver = |name: &str, spec: Value| object("CSIDriver", name, json!({"spec": spec}));
    let nfs = json!({"spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "main", "nfs": {"path": "/"}}});
    for (facts, config, expected) in [
        (vec![], "", "unknown"),
        (vec![class("nfs.csi.k8s.io")], "", "recursive"),
        (vec![class("kubernetes.io/aws-ebs")], "", "recursive"),
        (vec![class("smb.csi.k8s.io")], "", "delegated"),
        (vec![class("nfs.csi.k8s.io"), driver("nfs.csi.k8s.io", json!({"fsGroupPolicy": "None"}))], "", "none"),
        (vec![class("nfs.csi.k8s.io"), object("PersistentVolume", "old", nfs)], "", "none"),
        (vec![class("own.example")], "", "unknown"),
        (vec![class("own.example"), driver("own.example", json!({}))], "", "unknown"),
        (vec![class("own.example")], "volumes: {drivers: {own.example: {mount-group: true}}}", "delegated"),
    ] {
        let report = check(&[vec![claimant(json!({"fsGroup": 0})), claim()], facts.clone()].concat(), config, &[]);
        assert_eq!(report["workloads"][0]["volumes"][0]["ownership"], expected, "{facts:?}");
    }
}

#[test]
fn a_stateful_set_gets_the_default_class() {
    let template = json!({"spec": claimant(json!({"fsGroup": 5, "fsGroupChangePolicy": "OnRootMismatch"}))["spec"]});
    let spec = json!({"template": template, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]});
    let set = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db"}, "spec": spec});
    let metadata = json!({"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}});
    let class = object("StorageClass", "gp3", json!({"metadata": metadata, "provisioner": "ebs.csi.aws.com"}));
    let volumes = &check(&[set, class], "", &[])["workloads"][0]["volumes"];
    assert_eq!((volumes[0]["ownership"].as_str(), volumes.get(1)), (Some("on-root-mismatch"), None));
}

#[test]
fn a_protected_volume_needs_a_sub_path_unless_exempt() {
    let config =
        "volumes: {protected: [{storage-classes: [main], require-sub-path: 'teams/{namespace}', exempt: [backup]}]}";
    for (field, path, namespace, is_refused) in [
        ("subPath", "teams/shop/a", "shop", false),
        ("subPathExpr", "teams/shop/$(POD)", "shop", false),
        ("subPath", "teams/shopping", "shop", true),
        ("subPathExpr", "teams/$(TEAM)", "shop", true),
        ("subPath", "", "shop", true),
        ("subPath", "", "backup", false),
    ] {
        let mut pod = claimant(json!({}));
        pod["spec"]["containers"][0]["volumeMounts"][0][field] = json!(path);
        let report = check(&[pod, claim()], config, &["-n", namespace]);
        assert_eq!(rules(&report).contains(&"protected-volume"), is_refused, "{path} in {namespace}");
    }
}

#[test]
fn a_socket_takes_the_file_and_the_listener() {
    let sockets = json!({"hostPath": {"path": "/var/lib/kubelet/device-plugins/"}});
    let old_policy = "selinux-policy: {listeners: {/var/lib/kubelet/device-plugins/kubelet.sock: container_runtime_t}}";
    for (domain, config, connect) in [
        ("container_t", "", json!(false)),
        ("container_device_plugin_t", "", json!(true)),
        ("container_device_plugin_t", old_policy, json!(false)),
        ("own.process", "", Value::Null),
    ] {
        let report =
            check(&[pod(json!({"seLinuxOptions": {"type": domain}}), sockets.clone())], config, &["--selinux"]);
        assert_eq!(report["workloads"][0]["selinux"][0]["connect"], connect, "{domain}");
        assert_eq!(rules(&report).contains(&"selinux-host-path"), connect == false, "{domain}");
    }
}

#[test]
fn a_host_path_behind_a_claim_has_the_configured_type() {
    let spec = json!({"claimRef": {"namespace": "default", "name": "data"}, "hostPath": {"path": "/mnt/data/app"}});
    let objects = [claimant(json!({})), claim(), object("PersistentVolume", "local", json!({"spec": spec}))];
    let write = |config| check(&objects, config, &["--selinux"])["workloads"][0]["selinux"][0]["write"].clone();
    assert_eq!([write(""), write("selinux-policy: {paths: {/mnt/data: container_file_t}}")], [false, true]);
    assert_eq!(check(&objects, "", &[])["workloads"][0]["selinux"], Value::Null);
}

#[test]
fn a_windows_path_is_not_judged() {
    let report = check(&[pod(json!({}), json!({"hostPath": {"path": "C:\\data"}}))], "", &["--selinux"]);
    assert_eq!(report["workloads"][0]["selinux"], json!([]));
}

#[test]
fn the_device_plugin_is_denied_and_then_cured() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/device-plugin");
    for (manifest, scc, denials) in [("app", "hostmount-anyuid", 2), ("confined", "hostmount-anyuid-v2", 0)] {
        let files = ["app/namespace.yaml", &format!("{manifest}/plugin.yaml"), &format!("grants/{scc}.yaml")];
        let mut command = Command::new(env!("CARGO_BIN_EXE_clearance"));
        let report = run(command.current_dir(example).args(["check", "--platform", "openshift"]).args(files));
        assert_eq!(report["workloads"][0]["scc"]["policy"], scc);
        assert_eq!(rules(&report).iter().filter(|rule| rule.starts_with("selinux-")).count(), denials);
    }
}

#[test]
fn the_shared_volume_example_tells_its_story() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/shared-volume");
    let report = run(Command::new(env!("CARGO_BIN_EXE_clearance")).args(["check", example]));
    let volumes = &report["workloads"][0]["volumes"];
    assert_eq!([&volumes[0]["ownership"], &volumes[1]["ownership"]], ["none", "recursive"]);
    assert_eq!(rules(&report), ["fsgroup-shared-volume", "fsgroup-sub-path"]);
}
