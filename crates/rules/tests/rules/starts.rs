//! What a pod refers to, and where it can run.

use clearance_rules::{Edits, survey::Survey};
use serde_json::{Value, json};

use crate::support::{describe, load, pod, stream, with};

fn says(rule: &str, flags: &[&str], objects: &[Value]) -> String {
    let (cluster, sources) = load(flags, &stream(objects));
    describe(
        &clearance_rules::run(&Survey::new(&cluster, None), &[clearance_rules::named(rule).unwrap()], Edits::Kept),
        &sources,
    )
}

fn object(api_version: &str, kind: &str, name: &str, fields: Value) -> Value {
    with(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}}), fields)
}

fn taking(key: &str) -> Value {
    let env = json!([{"name": "X", "valueFrom": {"secretKeyRef": {"name": "db", "key": key}}}]);
    pod(json!({"containers": [{"name": "web", "image": "web", "env": env}]}))
}

#[test]
fn keys_are_known_wherever_a_manifest_spells_them_out() {
    let external = |spec| {
        object(
            "external-secrets.io/v1",
            "ExternalSecret",
            "other",
            json!({"spec": with(json!({"target": {"name": "db"}}), spec)}),
        )
    };
    let fetched = json!([{"secretKey": "fetched"}]);
    let makers = [
        object("v1", "Secret", "db", json!({"stringData": {"tls.key": "hunter2"}})),
        object("v1", "Secret", "db", json!({"data": {"tls.key": "ENC[AES256_GCM,data:x]"}, "sops": {"mac": "x"}})),
        object("bitnami.com/v1alpha1", "SealedSecret", "db", json!({"spec": {"encryptedData": {"tls.key": "x"}}})),
        object("cert-manager.io/v1", "Certificate", "other", json!({"spec": {"secretName": "db"}})),
        external(json!({"data": [{"secretKey": "tls.key"}]})),
        external(json!({"data": fetched, "dataFrom": [{}], "target": {"template": {"data": {"tls.key": "x"}}}})),
    ];
    for maker in makers {
        assert_eq!(says("will-not-start", &[], &[taking("tls.key"), maker.clone()]), "", "{maker}");
        let said = says("will-not-start", &[], &[taking("tls-keys"), maker]);
        assert!(
            said.contains("the nearest is `tls.key`") && said.contains("\n  and 2:") && !said.contains("hunter2"),
            "{said}"
        );
    }
    let open = [
        object("v1", "Secret", "db", json!({})),
        object("v1", "Secret", "db", json!({"type": "kubernetes.io/service-account-token", "data": {"a": ""}})),
        object(
            "v1",
            "Secret",
            "db",
            json!({"metadata": {"annotations": {"replicator.v1.mittwald.de/replicate-from": "a/b"}}, "data": {"a": ""}}),
        ),
        object("v1", "Secret", "db", json!({"metadata": {"namespace": "other"}, "data": {"a": ""}})),
        external(json!({"data": fetched, "dataFrom": [{}]})),
        external(json!({"data": fetched, "target": {"creationPolicy": "Merge"}})),
    ];
    for maker in open {
        assert_eq!(says("will-not-start", &[], &[taking("token"), maker.clone()]), "", "{maker}");
    }
}

#[test]
fn an_absent_claim_is_an_error_only_where_the_facts_are_complete() {
    let user = |name| pod(json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": name}}]}));
    let head = object(
        "clearance.dev/v1alpha1",
        "Snapshot",
        "",
        json!({"version": 1, "release": "v1.34.0", "openshift": false}),
    );
    assert_eq!(says("will-not-start", &[], &[user("data")]), "");
    assert!(
        says("will-not-start", &[], &[head.clone(), user("data")]).contains("persistentvolumeclaim \"data\" not found")
    );
    let operated = object("db.example/v1", "Database", "orders", json!({}));
    assert_eq!(says("will-not-start", &[], &[head, operated, user("orders-data")]), "");
}

#[test]
fn a_pod_that_no_node_takes_gets_the_scheduler_s_reason() {
    let node = |name, pool, taints: Value| {
        let labels = json!({"pool": pool, "size": "4", "kubernetes.io/os": "linux", "kubernetes.io/hostname": name});
        let status = json!({"allocatable": {"cpu": "4", "memory": "8Gi"}});
        object(
            "v1",
            "Node",
            name,
            json!({"metadata": {"labels": labels}, "spec": {"taints": taints}, "status": status}),
        )
    };
    let taint = |key| json!([{"key": key, "effect": "NoSchedule"}]);
    let nodes = [node("a", "main", taint("node.kubernetes.io/not-ready")), node("b", "gpu", taint("gpu"))];
    let says = |fields| says("no-node-fits", &[], &[&nodes[..], &[pod(fields)]].concat());
    let asking = |limits| json!({"containers": [{"name": "web", "image": "web", "resources": {"limits": limits}}]});
    let affine = |operator| {
        let terms = json!([{"matchExpressions": [{"key": "size", "operator": operator, "values": ["8"]}]}]);
        json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}})
    };
    let refused = [
        (json!({"nodeSelector": {"pool": "gpu"}}), "1 node(s) had untolerated taint {gpu: }, 1 node(s) didn't match"),
        (json!({"nodeSelector": {"kubernetes.io/arch": "arm64"}}), "2 node(s) didn't match"),
        (json!({"os": {"name": "windows"}}), "2 node(s) run another operating system"),
        (asking(json!({"memory": "9Gi"})), "1 Insufficient memory"),
        (asking(json!({"example.com/gpu": 1})), "1 Insufficient example.com/gpu"),
        (affine("Gt"), "no node matches the terms on `size`"),
    ];
    for (fields, words) in refused {
        let said = says(fields);
        assert!(said.contains(words), "{words}: {said}");
    }
    let tolerant = json!({"nodeSelector": {"pool": "gpu"}, "tolerations": [{"operator": "Exists"}]});
    for fields in [tolerant, affine("Lt"), asking(json!({"memory": "8Gi", "ephemeral-storage": "1Gi"}))] {
        assert_eq!(says(fields), "");
    }
}

#[test]
fn a_key_is_unreadable_only_where_the_manifest_shows_it() {
    let is_told = |mode: u16, context: Value| {
        let container = json!({"name": "web", "image": "web", "volumeMounts": [{"name": "v", "mountPath": "/v"}]});
        let volume = json!({"name": "v", "secret": {"secretName": "db", "defaultMode": mode}});
        !says(
            "key-not-readable",
            &[],
            &[pod(json!({"securityContext": context, "containers": [container], "volumes": [volume]}))],
        )
        .is_empty()
    };
    assert!(
        is_told(0o600, json!({"runAsNonRoot": true}))
            && is_told(0o400, json!({"runAsUser": 1, "supplementalGroups": [0]}))
    );
    assert!(is_told(0o440, json!({"runAsUser": 1, "runAsGroup": 1})));
    assert!(
        !is_told(0o440, json!({"runAsUser": 1}))
            && !is_told(0o400, json!({}))
            && !is_told(0o444, json!({"runAsUser": 1}))
    );
}

#[test]
fn a_new_disk_that_ignores_the_group_is_told_and_a_share_gets_no_idle_cure() {
    let user = |init: Value| {
        let container = json!({"name": "db", "image": "db", "volumeMounts": [{"name": "v", "mountPath": "/v"}]});
        let volumes = json!([{"name": "v", "persistentVolumeClaim": {"claimName": "v"}}]);
        let first: Value = init.as_object().iter().map(|_| with(container.clone(), init.clone())).collect();
        pod(
            json!({"securityContext": {"runAsUser": 1, "fsGroup": 1}, "initContainers": first, "containers": [container], "volumes": volumes}),
        )
    };
    let says = |rule, driver: &str, init| {
        let claim = json!({"spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "main"}});
        let objects = [
            user(init),
            object("v1", "PersistentVolumeClaim", "v", claim),
            object("storage.k8s.io/v1", "StorageClass", "main", json!({"provisioner": driver})),
            object("storage.k8s.io/v1", "CSIDriver", driver, json!({"spec": {"fsGroupPolicy": "None"}})),
        ];
        says(rule, &[], &objects)
    };
    assert!(says("volume-not-writable", "ebs.csi.aws.com", Value::Null).contains("`fsGroupPolicy: File`"));
    assert_eq!(
        says("volume-not-writable", "ebs.csi.aws.com", json!({"name": "chown", "securityContext": {"runAsUser": 0}})),
        ""
    );
    assert_eq!(says("volume-not-writable", "nfs.csi.k8s.io", Value::Null), "");
    let note = says("fsgroup-no-effect", "nfs.csi.k8s.io", Value::Null);
    assert!(note.contains("on the storage itself") && !note.contains("supplementalGroups"), "{note}");
}

#[test]
fn only_a_workload_s_own_folder_is_to_be_relabelled() {
    let user = |path| {
        let container = json!({"name": "web", "image": "web", "volumeMounts": [{"name": "v", "mountPath": "/v"}]});
        pod(json!({"containers": [container], "volumes": [{"name": "v", "hostPath": {"path": path}}]}))
    };
    for path in ["/home", "/home/ann", "/home/ann/data", "/opt/cni", "/var/lib/rancher/k3s", "/mnt", "/sysroot"] {
        let said = says("selinux-host-path", &["--selinux"], &[user(path)]);
        assert!(!said.is_empty() && !said.contains("chcon"), "{said}");
    }
    let own = says("selinux-host-path", &["--selinux"], &[user("/var/shop")]);
    assert!(own.starts_with("warning") && own.contains("chcon -R -t container_file_t /var/shop"), "{own}");
    let runtime = says("selinux-host-path", &["--selinux"], &[user("/run/k3s/containerd/containerd.sock")]);
    assert!(runtime.contains("no shipped type"), "{runtime}");
    let units = [
        "ExecStart=/usr/bin/chcon -Rt container_file_t /var/shop",
        "ExecStart=/bin/sh -c \"semanage fcontext -a -t container_file_t '/var/shop(/.*)?' && restorecon -R /var\"",
        "Where=/var/shop\nOptions=rw,context=\"system_u:object_r:container_file_t:s0\"",
    ];
    for unit in units {
        let spec = json!({"spec": {"config": {"systemd": {"units": [{"name": "a", "contents": unit}]}}}});
        let config = object("machineconfiguration.openshift.io/v1", "MachineConfig", "50-shop", spec);
        assert_eq!(says("selinux-host-path", &["--selinux"], &[user("/var/shop/data"), config]), "", "{unit}");
    }
}
