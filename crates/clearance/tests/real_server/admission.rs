//! Pod Security and PodSecurityPolicy against real API servers, on seeded random pods and policies.

use clearance_testkit::{ControlPlane, DEFAULT_VERSION, Response, seed, test, wait_until};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    pod, report, rule_names,
    support::{
        Dice, assert_balanced,
        random::{random_pod, sparse},
        releases,
    },
    verdict,
};

/// Each pod that the server found valid, its answer, and our verdict.
fn compare(
    flags: &str,
    facts: &[Value],
    pods: Vec<Value>,
    ask: impl Fn(&Value) -> Response,
) -> Vec<(Value, Response, Value)> {
    let verdicts = report(flags, &[facts, &pods].concat())["workloads"].as_array().unwrap().clone();
    let answers = pods.into_iter().zip_eq(verdicts).map(|(pod, ours)| (ask(&pod), pod, ours));
    let (invalid, valid): (Vec<_>, Vec<_>) = answers.partition(|(answer, ..)| answer.status == 422);
    for (answer, pod, ours) in invalid {
        assert_eq!(ours["admitted"], false, "{pod}\n{}", answer.message());
    }
    valid.into_iter().map(|(answer, pod, ours)| (pod, answer, ours)).collect()
}

#[test]
fn pod_security_verdicts_and_words_equal_the_server_s() {
    for release in releases(DEFAULT_VERSION) {
        let cluster = ControlPlane::builder().version(&release).start();
        let (client, dice) = (cluster.client(), &mut Dice::new(seed(2)));
        let (mut facts, mut pods) = (Vec::new(), Vec::new());
        let versions = ["latest", "v1.0", "v1.18", "v1.22", "v1.25", "v1.31", "v1.33", "v1.99"];
        for (index, (level, version)) in ["baseline", "restricted"].into_iter().cartesian_product(versions).enumerate()
        {
            let name = format!("team-{index}");
            let labels = json!({"pod-security.kubernetes.io/enforce": level, "pod-security.kubernetes.io/enforce-version": version});
            client.create_namespace(&name, &labels);
            facts.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}));
            pods.extend((0..50).map(|_| random_pod(dice, &name)));
        }
        let cases = compare(&format!("--kube-version {release}"), &facts, pods, |pod| client.dry_run().create(pod));
        for (pod, answer, ours) in &cases {
            let violations = ours["podSecurity"]["violations"]
                .as_array()
                .unwrap()
                .iter()
                .map(|one| one.as_str().unwrap())
                .join(", ");
            let refusal = format!(
                "pods \"web\" is forbidden: violates PodSecurity {}: {violations}",
                ours["podSecurity"]["enforce"]
            );
            assert_eq!(ours["admitted"], answer.is_success(), "{release}: {pod}\n{}\n{ours}", answer.message());
            assert!(
                answer.is_success() || answer.message() == refusal,
                "{release}: {pod}\n{}\n{refusal}",
                answer.message()
            );
        }
        assert_balanced(cases.len(), cases.iter().filter(|(_, answer, _)| answer.is_success()).count());
    }
}

/// The pod that a line of `edge_pods.jsonl` describes. Its keys replace parts of a plain pod.
fn edge_pod(line: &str) -> Value {
    let edge: Value = serde_json::from_str(line).unwrap();
    let mut container =
        json!({"name": "web", "image": "web", "securityContext": edge["context"], "volumeMounts": edge["mounts"]});
    json_patch::merge(&mut container, edge.get("container").unwrap_or(&json!({})));
    let volumes = edge.get("mounts").map(|_| json!([{"name": "data"}]));
    let mut spec = json!({"securityContext": edge["pod"], "containers": [container], "volumes": volumes});
    json_patch::merge(&mut spec, edge.get("spec").unwrap_or(&json!({})));
    let metadata = json!({"name": "web", "namespace": "shop", "annotations": edge["annotations"]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
}

#[test]
fn a_pod_is_invalid_exactly_where_the_server_says_so() {
    for release in releases(&format!("1.24.3,{DEFAULT_VERSION}")) {
        let cluster = ControlPlane::builder().version(&release).start();
        cluster.client().create_namespace("shop", &json!({}));
        let answers = include_str!("edge_pods.jsonl").lines().map(|line| {
            let (pod, flags) = (edge_pod(line), format!("--kube-version {release}"));
            let (answer, ours) = (cluster.client().dry_run().create(&pod), report(&flags, &[pod]));
            // Before 1.25 it is kubectl that refuses an unknown field, and not the server.
            let is_comparable = release != "1.24.3" || !rule_names(&ours).contains(&"unknown-field");
            is_comparable.then(|| (line, answer, ours["workloads"][0]["admitted"] == true))
        });
        let answers = answers.flatten().collect_vec();
        let differing = answers.iter().filter(|(_, answer, ours)| answer.is_success() != *ours);
        let differing = differing.map(|(line, answer, _)| format!("{line}: {}", answer.message())).join("\n");
        assert!(differing.is_empty(), "{release}:\n{differing}");
        assert_balanced(answers.len(), answers.iter().filter(|(.., ours)| *ours).count());
    }
}

pub fn random_psp(dice: &mut Dice, name: &str) -> Value {
    let any = json!({"rule": "RunAsAny"});
    let ranges = |rule: &str| json!({"rule": rule, "ranges": [{"min": 1000, "max": 1999}]});
    let groups = json!([ranges("MustRunAs"), ranges("MayRunAs")]);
    let base = json!({"runAsUser": any, "seLinux": any, "fsGroup": any, "supplementalGroups": any, "volumes": ["*"]});
    let spec = sparse(
        dice,
        4,
        base,
        json!({
            "runAsUser": [ranges("MustRunAs"), {"rule": "MustRunAsNonRoot"}], "runAsGroup": groups, "fsGroup": groups, "supplementalGroups": groups,
            "seLinux": [{"rule": "MustRunAs", "seLinuxOptions": {"level": "s0:c1,c2"}}],
            "volumes": [["emptyDir", "secret"], ["emptyDir", "hostPath", "csi"], ["emptyDir", "projected", "nfs"]],
            "allowedHostPaths": [[{"pathPrefix": "/var/log/", "readOnly": true}], [{"pathPrefix": "/var/lo"}], [{"pathPrefix": "/"}]],
            "allowedCSIDrivers": [[{"name": "other.example"}]], "allowedProcMountTypes": [["Default", "Unmasked"]],
            "privileged": [true], "hostNetwork": [true], "hostPID": [true], "hostPorts": [[{"min": 1, "max": 1024}]],
            "allowPrivilegeEscalation": [false], "defaultAllowPrivilegeEscalation": [false], "readOnlyRootFilesystem": [true],
            "requiredDropCapabilities": [["ALL"], ["KILL"]], "defaultAddCapabilities": [["CHOWN"]], "allowedCapabilities": [["*"], ["SYS_TIME"]],
            "allowedUnsafeSysctls": [["net.*"]], "forbiddenSysctls": [["kernel.shm*"]],
        }),
    );
    let annotations = sparse(
        dice,
        3,
        json!({"seccomp.security.alpha.kubernetes.io/allowedProfileNames": "*"}),
        json!({
            "seccomp.security.alpha.kubernetes.io/allowedProfileNames": ["docker/default", "runtime/default,localhost/own.json"],
            "seccomp.security.alpha.kubernetes.io/defaultProfileName": ["runtime/default"],
            "apparmor.security.beta.kubernetes.io/allowedProfileNames": ["runtime/default"],
            "apparmor.security.beta.kubernetes.io/defaultProfileName": ["runtime/default"],
        }),
    );
    json!({"apiVersion": "policy/v1beta1", "kind": "PodSecurityPolicy", "metadata": {"name": name, "annotations": annotations}, "spec": spec})
}

#[test]
fn the_chosen_psp_and_its_changes_equal_those_of_a_1_24_server() {
    let cluster =
        ControlPlane::builder().version("1.24.3").flag("--enable-admission-plugins=PodSecurityPolicy").start();
    let (client, dice) = (cluster.client(), &mut Dice::new(seed(3)));
    let (mut facts, mut pods) = (Vec::new(), Vec::new());
    for team in (0..12).map(|index| format!("team-{index}")) {
        let names = ["a", "b", "c"].map(|suffix| format!("{team}-{suffix}"));
        let (rbac, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": "use", "namespace": team}));
        let rules = json!([
            {"apiGroups": [dice.one(&["policy", "extensions"])], "resources": ["podsecuritypolicies"], "verbs": ["use"], "resourceNames": names},
            {"apiGroups": [""], "resources": ["pods"], "verbs": ["create"]},
        ]);
        client.create_namespace(&team, &json!({}));
        facts.extend(names.iter().map(|name| random_psp(dice, name)));
        facts.push(json!({"apiVersion": rbac, "kind": "Role", "metadata": metadata, "rules": rules}));
        facts.push(json!({"apiVersion": rbac, "kind": "RoleBinding", "metadata": metadata, "roleRef": {"kind": "Role", "name": "use"}, "subjects": [{"kind": "User", "name": "dev"}]}));
        pods.extend((0..50).map(|_| random_pod(dice, &team)));
    }
    // Some random policies contradict themselves.
    facts.retain(|object| client.create(object).is_success());
    let dev = client.impersonating("dev", &[]).dry_run();
    wait_until("the last binding counts", || !dev.create(pods.last().unwrap()).message().contains("cannot create"));

    let cases = compare("--kube-version 1.24 --as dev", &facts, pods, |pod| dev.create(pod));
    for (pod, answer, ours) in &cases {
        assert_eq!(ours["psp"]["allowed"], answer.is_success(), "{pod}\n{}\n{ours}", answer.message());
        if answer.is_success() {
            let (spec, contexts) = (&answer.body["spec"], &ours["securityContexts"]);
            assert_eq!(ours["psp"]["policy"], answer.body["metadata"]["annotations"]["kubernetes.io/psp"], "{pod}");
            assert_eq!(
                (&contexts["pod"], &contexts["containers"]["web"]),
                (&spec["securityContext"], &spec["containers"][0]["securityContext"]),
                "{pod}"
            );
        }
    }
    assert_balanced(cases.len(), cases.iter().filter(|(_, answer, _)| answer.is_success()).count());
}

#[test]
fn a_psp_has_its_own_names_for_volumes_and_minds_an_empty_list_of_groups() {
    let cluster =
        ControlPlane::builder().version("1.24.3").flag("--enable-admission-plugins=PodSecurityPolicy").start();
    let client = cluster.client();
    client.create_namespace("shop", &json!({}));
    let any = json!({"rule": "RunAsAny"});
    let spec = json!({"runAsUser": any, "seLinux": any, "fsGroup": any, "volumes": ["projected", "cephFS", "storageos", "vsphereVolume"],
        "supplementalGroups": {"rule": "MustRunAs", "ranges": [{"min": 1000, "max": 1999}]}});
    let psp =
        json!({"apiVersion": "policy/v1beta1", "kind": "PodSecurityPolicy", "metadata": {"name": "own"}, "spec": spec});
    client.create(&psp).expect_success();
    wait_until("the policy counts", || client.dry_run().create(&pod(json!({}))).is_success());
    let cases = [
        (json!({"volumes": [{"name": "a", "cephfs": {"monitors": ["a"]}}]}), true),
        (json!({"volumes": [{"name": "a", "storageos": {"volumeName": "a"}}]}), true),
        (json!({"volumes": [{"name": "a", "vsphereVolume": {"volumePath": "a"}}]}), true),
        (json!({"securityContext": {"supplementalGroups": []}}), false),
    ];
    for (fields, is_admitted) in cases {
        let ours = verdict("--kube-version 1.24 --as a --as-group system:masters", &[psp.clone(), pod(fields.clone())]);
        let real = client.dry_run().create(&pod(fields.clone())).is_success();
        assert_eq!((real, &ours["admitted"]), (is_admitted, &json!(is_admitted)), "{fields}");
    }
}
