//! What well-known drivers do where the input has no CSIDriver.

use clearance_node::ownership::Ownership;
use clearance_rules::survey::Survey;
use serde_json::{Value, json};

use crate::support::{load, pod, stream};

fn ownership(flags: &[&str], mode: &str, storage: Value) -> Ownership {
    let spec =
        json!({"accessModes": [mode], "storageClassName": "main", "resources": {"requests": {"storage": "1Gi"}}});
    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data", "namespace": "shop"}, "spec": spec});
    let user = pod(json!({
        "securityContext": {"fsGroup": 1000},
        "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        "containers": [{"name": "web", "image": "web", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}],
    }));
    let cluster = load(flags, &stream(&[storage, claim, user])).0;
    Survey::new(&cluster, None).judged[0].volumes[0].ownership
}

fn class(provisioner: &str, parameters: Value) -> Value {
    json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "main"}, "provisioner": provisioner, "parameters": parameters})
}

#[test]
fn azure_files_walks_an_nfs_share_itself() {
    let of_class = |parameters| ownership(&[], "ReadWriteMany", class("file.csi.azure.com", parameters));
    assert_eq!(of_class(json!({})), Ownership::Delegated);
    assert_eq!(of_class(json!({"Protocol": "nfs"})), Ownership::OnRootMismatch);
    assert_eq!(of_class(json!({"protocol": "nfs", "fsGroupChangePolicy": "Always"})), Ownership::Recursive);
    assert_eq!(of_class(json!({"protocol": "nfs", "fsGroupChangePolicy": "None"})), Ownership::None);

    let csi = json!({"driver": "file.csi.azure.com", "volumeHandle": "share", "volumeAttributes": {"protocol": "nfs"}});
    let spec = json!({"accessModes": ["ReadWriteMany"], "storageClassName": "main", "capacity": {"storage": "1Gi"}, "csi": csi});
    let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "share"}, "spec": spec});
    assert_eq!(ownership(&[], "ReadWriteMany", volume), Ownership::OnRootMismatch);
}

#[test]
fn a_driver_is_as_its_project_or_openshift_ships_it() {
    let of = |flags, mode, driver| ownership(flags, mode, class(driver, json!({})));
    for driver in ["cephfs.csi.ceph.com", "rook-ceph.cephfs.csi.ceph.com", "nfs.csi.ceph.com"] {
        assert_eq!(of(&[], "ReadWriteMany", driver), Ownership::Recursive, "{driver}");
    }
    assert_eq!(of(&[], "ReadWriteMany", "not-cephfs.csi.ceph.com"), Ownership::Unknown);
    assert_eq!(of(&[], "ReadWriteOnce", "pd.csi.storage.gke.io"), Ownership::Recursive);
    assert_eq!(of(&[], "ReadWriteMany", "cinder.csi.openstack.org"), Ownership::None);
    assert_eq!(of(&["--platform", "openshift"], "ReadWriteMany", "cinder.csi.openstack.org"), Ownership::Recursive);
}
