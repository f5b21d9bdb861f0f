//! What `check` says that `fsGroup` does.

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{bound, check, claim, claimant, clearance, example, object, pod, rules};

fn ownership(objects: &[Value], version: &str) -> Value {
    check(objects, "", &["--kube-version", version])["workloads"][0]["volumes"][0]["ownership"].take()
}

#[test]
fn ownership_follows_a_claim_to_its_driver() {
    let class = |provisioner: &str| object("StorageClass", "main", json!({"provisioner": provisioner}));
    let driver = |name: &str, spec: Value| object("CSIDriver", name, json!({"spec": spec}));
    let nfs = json!({"spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "main", "nfs": {"path": "/"},
        "capacity": {"storage": "1Ti"}}});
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
fn each_release_walks_what_its_kubelet_does() {
    let csi = |driver: &str, mode| bound(mode, "csi", json!({"driver": driver, "fsType": "ext4"}));
    let on = |context: Value, volume: Value| vec![claimant(context), claim(), volume];
    let (group, once) = (json!({"fsGroup": 5}), json!({"fsGroup": 5, "fsGroupChangePolicy": "OnRootMismatch"}));
    let inline = pod(group.clone(), json!({"csi": {"driver": "pd.csi.storage.gke.io", "fsType": "ext4"}}));
    for (objects, versions, expected) in [
        (on(once, bound("ReadWriteOnce", "iscsi", json!({}))), ["1.19", "1.20"], ["recursive", "on-root-mismatch"]),
        (on(group.clone(), csi("nfs.csi.k8s.io", "ReadWriteMany")), ["1.19", "1.20"], ["none", "recursive"]),
        (on(group.clone(), csi("smb.csi.k8s.io", "ReadWriteMany")), ["1.22", "1.23"], ["none", "delegated"]),
        (vec![inline], ["1.23", "1.24"], ["none", "recursive"]),
        (on(group.clone(), csi("pd.csi.storage.gke.io", "ReadWriteOncePod")), ["1.31", "1.32"], ["none", "recursive"]),
    ] {
        assert_eq!(versions.map(|version| ownership(&objects, version)), expected, "{objects:?}");
    }
}

#[test]
fn a_migrated_gce_disk_is_walked_unless_nobody_writes_it() {
    let walked = ["ReadWriteMany", "ReadOnlyMany"].map(|mode| {
        let volume = bound(mode, "gcePersistentDisk", json!({"pdName": "data", "fsType": "ext4"}));
        ownership(&[claimant(json!({"fsGroup": 5})), claim(), volume], "1.34")
    });
    assert_eq!(walked, ["recursive", "none"]);
}

#[test]
fn a_driver_that_a_cluster_has_not_registered_has_the_default_policy() {
    let snapshot = |forbidden: Value| {
        json!({"apiVersion": "clearance.dev/v1alpha1", "kind": "Snapshot", "version": 1, "release": "v1.34.3",
            "openshift": false, "forbidden": forbidden})
    };
    for (driver, mode, listed, unlisted) in [
        ("nfs.csi.k8s.io", "ReadWriteMany", "none", "recursive"),
        ("own.example", "ReadWriteOnce", "recursive", "unknown"),
    ] {
        let volume = bound(mode, "csi", json!({"driver": driver, "fsType": "ext4"}));
        let with = |head| ownership(&[claimant(json!({"fsGroup": 5})), claim(), volume.clone(), head], "1.34");
        let heads = [json!([]), json!([{"kind": "CSIDriver", "resource": "csidrivers"}])].map(snapshot);
        assert_eq!(heads.map(with), [listed, unlisted], "{driver}");
    }
}

#[test]
fn only_a_pod_has_the_claim_that_is_named_after_its_ephemeral_volume() {
    let template = json!({"spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "main"}});
    let bare = pod(json!({"fsGroup": 5}), json!({"ephemeral": {"volumeClaimTemplate": template}}));
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "app"},
        "spec": {"template": {"spec": bare["spec"]}}});
    let facts = [
        object("StorageClass", "main", json!({"provisioner": "ebs.csi.aws.com"})),
        object("StorageClass", "shares", json!({"provisioner": "smb.csi.k8s.io"})),
        object("PersistentVolumeClaim", "app-data", json!({"spec": {"storageClassName": "shares"}})),
    ];
    let walked = [bare, job].map(|workload| ownership(&[&[workload], &facts[..]].concat(), "1.34"));
    assert_eq!(walked, ["delegated", "recursive"]);
}

#[test]
fn an_injected_group_is_traced_to_its_scc() {
    let share = bound("ReadWriteMany", "csi", json!({"driver": "nfs.csi.k8s.io", "volumeHandle": "a"}));
    let report = check(&[claimant(json!({})), claim(), share], "", &["--platform", "openshift"]);
    assert_eq!(rules(&report), ["fsgroup-injected"]);
    let message = report["findings"][0]["message"].as_str().unwrap();
    assert!(message.starts_with("SCC `restricted-v2` adds `fsGroup: "), "{message}");
}

#[test]
fn a_supplemental_group_is_no_cure_where_the_scc_adds_a_group_of_its_own() {
    let share = bound("ReadWriteMany", "csi", json!({"driver": "nfs.csi.k8s.io"}));
    let objects = [claimant(json!({"fsGroup": 5})), claim(), share];
    let is_offered = |platform| {
        let report = check(&objects, "", &["--platform", platform]);
        let position = rules(&report).iter().position(|rule| *rule == "fsgroup-shared-volume").unwrap();
        report["findings"][position]["help"].as_str().unwrap().contains("supplementalGroups")
    };
    assert_eq!(["kubernetes", "openshift"].map(is_offered), [true, false]);
}

#[test]
fn the_shared_volume_example_tells_its_story() {
    let report = clearance(example("shared-volume"), "check . -o json").json();
    let volumes = &report["workloads"][0]["volumes"];
    assert_eq!([&volumes[0]["ownership"], &volumes[1]["ownership"]], ["none", "recursive"]);
    assert_eq!(rules(&report), ["fsgroup-shared-volume", "fsgroup-sub-path"]);
}
