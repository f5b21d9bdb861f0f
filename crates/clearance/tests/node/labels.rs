//! What `check` says that SELinux does.

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{bound, check, claim, claimant, clearance, example, object, pod, rules};

/// A large disk behind [`claim`], and its driver.
fn disk(mode: &str, takes_mount_option: bool) -> Vec<Value> {
    let driver = object("CSIDriver", "ebs.csi.aws.com", json!({"spec": {"seLinuxMount": takes_mount_option}}));
    vec![claim(), bound(mode, "csi", json!({"driver": "ebs.csi.aws.com"})), driver]
}

fn with_container(context: Value, own: Value) -> Value {
    let mut pod = claimant(context);
    pod["spec"]["containers"][0]["securityContext"] = own;
    pod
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
fn a_folder_of_devices_can_be_listed_and_its_devices_cannot_be_opened() {
    let report = check(&[pod(json!({}), json!({"hostPath": {"path": "/dev/dri"}}))], "", &["--selinux"]);
    assert_eq!(rules(&report), ["selinux-host-device"]);
}

#[test]
fn a_denial_is_a_warning_while_admission_refuses_the_pod() {
    let severity = |level| {
        let logs = pod(json!({}), json!({"hostPath": {"path": "/var/log/pods"}}));
        let report = check(&[logs], "", &["--selinux", "--level", level]);
        let position = rules(&report).iter().position(|rule| *rule == "selinux-host-path").unwrap();
        report["findings"][position]["severity"].clone()
    };
    assert_eq!(["privileged", "baseline"].map(severity), ["error", "warning"]);
}

#[test]
fn the_runtime_relabels_unless_the_kubelet_mounts_with_the_label() {
    let level = json!({"seLinuxOptions": {"level": "s0:c1,c2"}});
    let opted_out = json!({"seLinuxOptions": {"level": "s0:c1,c2"}, "seLinuxChangePolicy": "Recursive"});
    let named = |name: &str| json!({"seLinuxOptions": {"type": name}});
    for (pod, mode, version, is_relabelled) in [
        (claimant(level.clone()), "ReadWriteOncePod", "1.27", true),
        (claimant(level.clone()), "ReadWriteOncePod", "1.28", false),
        (claimant(opted_out.clone()), "ReadWriteOncePod", "1.32", false),
        (claimant(opted_out), "ReadWriteOncePod", "1.33", true),
        (claimant(level.clone()), "ReadWriteOnce", "1.36", true),
        (claimant(level.clone()), "ReadWriteOnce", "1.37", false),
        (claimant(named("container_t")), "ReadWriteOnce", "1.37", false),
        (with_container(level, json!({"seLinuxOptions": {}})), "ReadWriteOnce", "1.37", true),
        (claimant(named("spc_t")), "ReadWriteOnce", "1.36", false),
        (with_container(json!({}), json!({"privileged": true})), "ReadWriteOnce", "1.36", true),
    ] {
        let report =
            check(&[vec![pod.clone()], disk(mode, true)].concat(), "", &["--selinux", "--kube-version", version]);
        assert_eq!(rules(&report).contains(&"selinux-slow-relabel"), is_relabelled, "{mode} on {version}: {pod}");
    }
}

#[test]
fn a_privileged_pod_locks_out_a_confined_one_and_not_its_like() {
    let is_conflict = |other: Value| {
        let mut backup = with_container(json!({}), json!({"privileged": true}));
        backup["metadata"]["name"] = json!("backup");
        let objects = [vec![with_container(json!({}), other), backup], disk("ReadWriteOnce", false)].concat();
        rules(&check(&objects, "", &["--selinux"])).contains(&"selinux-level-conflict")
    };
    assert_eq!([json!({}), json!({"privileged": true})].map(is_conflict), [true, false]);
}

#[test]
fn the_device_plugin_is_denied_and_then_cured() {
    for (manifest, scc, denials) in [("app", "hostmount-anyuid", 2), ("confined", "hostmount-anyuid-v2", 0)] {
        let line =
            format!("check --platform openshift -o json app/namespace.yaml {manifest}/plugin.yaml grants/{scc}.yaml");
        let report = clearance(example("device-plugin"), &line).json();
        assert_eq!(report["workloads"][0]["scc"]["policy"], scc);
        assert_eq!(rules(&report).iter().filter(|rule| rule.starts_with("selinux-")).count(), denials);
    }
}
