//! Seeded random pods.

use clearance_manifest::to_yaml;
use clearance_testkit::seed;
use fastrand::Rng;
use serde_json::{Value, json};

use super::{Dice, pod};

/// An object that has each of `fields` once in `odds` times, with one of its values.
pub fn sparse(dice: &mut Dice, odds: u32, mut base: Value, fields: Value) -> Value {
    for (key, values) in fields.as_object().unwrap() {
        if dice.one_in(odds) {
            base[key] = dice.one(values.as_array().unwrap());
        }
    }
    base
}

pub fn random_pod(dice: &mut Dice, namespace: &str) -> Value {
    let shared = json!({
        "runAsUser": [0, 1000, 5000], "runAsGroup": [0, 1000], "runAsNonRoot": [true, false],
        "seccompProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}, {"type": "Localhost", "localhostProfile": "own.json"}],
        "seLinuxOptions": [{"type": "spc_t"}, {"type": "container_engine_t"}, {"user": "u", "role": "r"}, {"level": "s0:c2,c1"}],
        "appArmorProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}],
    });
    let is_hardened = dice.one_in(2);
    let hardened = |context: Value| if is_hardened { context } else { json!({}) };
    let container = |dice: &mut Dice, name: &str| {
        let base = sparse(
            dice,
            25,
            hardened(json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}})),
            shared.clone(),
        );
        let context = sparse(
            dice,
            20,
            base,
            json!({
                "privileged": [true, false], "allowPrivilegeEscalation": [true, false], "readOnlyRootFilesystem": [true, false], "procMount": ["Default", "Unmasked"],
                "capabilities": [{"add": ["NET_BIND_SERVICE"], "drop": ["ALL"]}, {"add": ["SYS_TIME", "CHOWN"]}, {"drop": ["KILL"]}],
            }),
        );
        sparse(
            dice,
            15,
            json!({"name": name, "image": "app", "securityContext": context}),
            json!({
                "ports": [[{"containerPort": 80}], [{"containerPort": 8080, "hostPort": 8080}]],
                "volumeMounts": [[{"name": "data", "mountPath": "/data"}], [{"name": "data", "mountPath": "/data", "readOnly": true}]],
            }),
        )
    };
    let base = sparse(
        dice,
        20,
        hardened(json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})),
        shared.clone(),
    );
    let context = sparse(
        dice,
        12,
        base,
        json!({
            "fsGroup": [0, 1000], "supplementalGroups": [[1000], [1, 5000]],
            "sysctls": [[{"name": "net.ipv4.tcp_rmem", "value": "1"}], [{"name": "kernel.msgmax", "value": "1"}], [{"name": "kernel.shm_rmid_forced", "value": "1"}]],
        }),
    );
    let (kind, source) = dice.one(&[
        ("hostPath", json!({"path": "/var/log/pods"})),
        ("nfs", json!({"server": "files", "path": "/"})),
        ("csi", json!({"driver": "keys.example"})),
    ]);
    let volume = if dice.one_in(5) { json!({"name": "data", kind: source}) } else { json!({"name": "data"}) };
    let mut spec = json!({
        "securityContext": context, "volumes": [volume],
        "initContainers": [container(dice, "setup")], "containers": [container(dice, "web"), container(dice, "agent")],
    });
    spec["containers"][1] = sparse(
        dice,
        15,
        spec["containers"][1].take(),
        json!({"livenessProbe": [{"tcpSocket": {"port": 80, "host": "10.0.0.1"}}]}),
    );
    let spec = sparse(
        dice,
        20,
        spec,
        json!({"hostNetwork": [true], "hostPID": [true], "hostUsers": [false], "automountServiceAccountToken": [false]}),
    );
    let annotations = sparse(
        dice,
        20,
        json!({}),
        json!({
            "container.apparmor.security.beta.kubernetes.io/web": ["unconfined", "runtime/default"],
            "seccomp.security.alpha.kubernetes.io/pod": ["unconfined", "docker/default"],
        }),
    );
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": namespace, "annotations": annotations}, "spec": spec})
}

pub fn random_pods(count: usize) -> String {
    let dice = &mut Dice::new(seed(4));
    let document = |index: usize| {
        let mut pod = random_pod(dice, "shop");
        (pod["metadata"]["name"], pod["spec"]["serviceAccountName"]) =
            (json!(format!("web-{index}")), json!(format!("account-{}", index % 40)));
        let text =
            if index.is_multiple_of(3) { format!("{pod:#}\n") } else { to_yaml(&pod).replace(":\n", ": # kept\n") };
        format!("---\n{text}")
    };
    (0..count).map(document).collect()
}
