//! SecurityContextConstraints, what releases change in admission, and `why`.

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{clearance, deployment, namespace, pod, report, rule_names, stream, verdict};

const OPENSHIFT: &str = "--platform openshift";

fn grant(scc: &str, kind: &str, name: &str) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": scc, "namespace": "shop"},
        "roleRef": {"kind": "ClusterRole", "name": format!("system:openshift:scc:{scc}")},
        "subjects": [{"kind": kind, "name": name}],
    })
}

fn to_account(scc: &str) -> Value {
    grant(scc, "ServiceAccount", "default")
}

fn project() -> Value {
    namespace(
        json!({"annotations": {"openshift.io/sa.scc.uid-range": "1000500000/10000", "openshift.io/sa.scc.mcs": "s0:c22,c19"}}),
    )
}

#[test]
fn the_default_scc_fills_in_the_project_s_ids_and_makes_the_pod_restricted() {
    let verdict = verdict(OPENSHIFT, &[project(), deployment(json!({}))]);
    assert_eq!(verdict["scc"], json!({"allowed": true, "policy": "restricted-v2", "message": ""}));
    assert_eq!(verdict["podSecurity"]["leastLevel"], "restricted");
    let expected = json!({
        "pod": {"seLinuxOptions": {"level": "s0:c22,c19"}, "fsGroup": 1_000_500_000, "seccompProfile": {"type": "RuntimeDefault"}},
        "containers": {"web": {"capabilities": {"drop": ["ALL"]}, "runAsUser": 1_000_500_000, "runAsNonRoot": true, "allowPrivilegeEscalation": false}},
    });
    assert_eq!(verdict["securityContexts"], expected);
}

#[test]
fn each_release_has_its_own_defaults() {
    let scc = |release: &str, fields| {
        verdict(&format!("--openshift-version {release}"), &[pod(fields)])["scc"]["policy"].take()
    };
    let inline = || json!({"volumes": [{"name": "keys", "csi": {"driver": "keys.example"}}]});
    assert_eq!([scc("4.10", json!({})), scc("4.11", json!({}))], ["restricted", "restricted-v2"]);
    assert_eq!([scc("4.12", inline()), scc("4.13", inline())], [Value::Null, json!("restricted-v2")]);
    assert_eq!(scc("4.20", json!({"hostUsers": false, "securityContext": {"runAsUser": 1000}})), "restricted-v3");
}

fn own_scc(fields: Value) -> Value {
    let mut scc = json!({
        "apiVersion": "security.openshift.io/v1", "kind": "SecurityContextConstraints", "metadata": {"name": "own"},
        "groups": ["system:authenticated"], "runAsUser": {"type": "RunAsAny"}, "seLinuxContext": {"type": "RunAsAny"},
    });
    json_patch::merge(&mut scc, &fields);
    scc
}

/// The SCC that the last of `objects` gets in each release: its name, `refused`, `invalid` or `skipped`.
fn scc_in<const N: usize>(releases: [u32; N], objects: &[Value]) -> [String; N] {
    releases.map(|minor| {
        let verdict = verdict(&format!("--openshift-version 4.{minor}"), objects);
        match verdict["scc"]["policy"].as_str() {
            _ if verdict["scc"].is_null() => "skipped",
            None => "refused",
            Some(_) if verdict["admitted"] == false => "invalid",
            Some(name) => name,
        }
        .into()
    })
}

#[test]
fn each_release_has_its_own_plugin() {
    let annotated = |key: &str, value: &str, fields| {
        let mut pod = pod(fields);
        pod["metadata"]["annotations"] = json!({key: value});
        pod
    };
    let pinned = annotated("openshift.io/required-scc", "restricted-v2", json!({}));
    assert_eq!(scc_in([13, 14], &[to_account("anyuid"), pinned]), ["anyuid", "restricted-v2"]);
    assert_eq!(scc_in([10, 11], &[pod(json!({"os": {"name": "windows"}}))]), ["restricted", "skipped"]);
    let demanding = own_scc(json!({"priority": 1, "userNamespaceLevel": "RequirePodLevel"}));
    assert_eq!(scc_in([17, 18], &[demanding, pod(json!({}))]), ["own", "restricted-v2"]);

    let seccomp = |kind: &str| json!({"securityContext": {"seccompProfile": {"type": kind}}});
    assert_eq!(scc_in([10, 11, 12], &[pod(seccomp("Unconfined"))]), ["refused", "restricted-v2", "refused"]);
    let with_privileged = [to_account("privileged"), pod(seccomp("Unconfined"))];
    assert_eq!(scc_in([10, 12], &with_privileged), ["restricted", "privileged"]);
    let at_odds = annotated("seccomp.security.alpha.kubernetes.io/pod", "runtime/default", seccomp("Unconfined"));
    assert_eq!(scc_in([12, 13], &[at_odds]), ["invalid", "restricted-v2"]);
}

#[test]
fn a_claim_template_is_a_volume_of_the_pod() {
    let mut with_claims = deployment(json!({}));
    with_claims["kind"] = json!("StatefulSet");
    let without = with_claims.clone();
    with_claims["spec"]["volumeClaimTemplates"] = json!([{"metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}]);
    let objects = [own_scc(json!({"volumes": ["projected"]})), without, with_claims];
    let report = report("--platform openshift --no-builtin-sccs", &objects);
    assert_eq!([0, 1].map(|position| &report["workloads"][position]["admitted"]), [true, false]);
}

#[test]
fn an_empty_list_of_groups_counts_in_a_pod_and_not_in_a_template() {
    let fields = || json!({"hostNetwork": true, "securityContext": {"supplementalGroups": []}});
    let scc = |workload| scc_in([22], &[to_account("hostnetwork-v2"), workload]);
    assert_eq!([scc(pod(fields())), scc(deployment(fields()))], [["refused"], ["hostnetwork-v2"]]);
}

#[test]
fn an_older_psp_plugin_has_a_secret_for_a_token_and_fewer_safe_sysctls() {
    let any = json!({"rule": "RunAsAny"});
    let spec =
        json!({"runAsUser": any, "seLinux": any, "fsGroup": any, "supplementalGroups": any, "volumes": ["projected"]});
    let psp =
        json!({"apiVersion": "policy/v1beta1", "kind": "PodSecurityPolicy", "metadata": {"name": "own"}, "spec": spec});
    let sysctl = |name: &str| json!({"automountServiceAccountToken": false, "securityContext": {"sysctls": [{"name": name, "value": "1"}]}});
    let cases = [
        (json!({}), 21),
        (sysctl("net.ipv4.ping_group_range"), 18),
        (sysctl("net.ipv4.ip_unprivileged_port_start"), 22),
    ];
    for (fields, since) in cases {
        let admitted = [since - 1, since].map(|minor| {
            let flags = format!("--kube-version 1.{minor} --as a --as-group system:masters");
            verdict(&flags, &[psp.clone(), pod(fields.clone())])["admitted"].take()
        });
        assert_eq!(admitted, [false, true], "{fields}");
    }
}

#[test]
fn feature_gates_decide_which_fields_reach_validation() {
    let admitted = |gates: &str, fields: &Value| {
        let server = json!({"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": "ClusterConfiguration", "kubernetesVersion": "v1.35.0",
            "apiServer": {"extraArgs": {"feature-gates": gates}}});
        verdict("", &[server, pod(fields.clone())])["admitted"].take()
    };
    let on_network = json!({"hostUsers": false, "hostNetwork": true});
    let gates = ["UserNamespacesSupport=true", "UserNamespacesSupport=false", "UserNamespacesHostNetworkSupport=true"];
    assert_eq!(gates.map(|gates| admitted(gates, &on_network)), [false, true, true]);
}

#[test]
fn a_mirror_pod_is_created_by_its_kubelet() {
    let mut mirror = pod(json!({"hostPID": true, "nodeName": "a"}));
    assert_eq!(scc_in([22], std::slice::from_ref(&mirror)), ["refused"]);
    mirror["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "1"});
    let mut nowhere = mirror.clone();
    nowhere["spec"]["nodeName"].take();
    let both = &report(OPENSHIFT, &[nowhere, mirror])["workloads"];
    assert_eq!([&both[0]["scc"]["policy"], &both[1]["scc"]["policy"]], [&Value::Null, &json!("privileged")]);
}

#[test]
fn each_release_synchronises_labels_in_its_own_way() {
    let warn = |minor: u32, facts: &[Value]| {
        verdict(&format!("--openshift-version 4.{minor}"), &[facts, &[pod(json!({}))]].concat())["podSecurity"]["warn"]
            .take()
    };
    let labelled = [namespace(json!({"labels": {"pod-security.kubernetes.io/warn": "baseline"}}))];
    assert_eq!(
        [13, 14, 17].map(|minor| warn(minor, &labelled)),
        ["restricted:v1.24", "baseline:v1.24", "baseline:latest"]
    );
    assert_eq!(warn(22, &[grant("anyuid", "User", "system:serviceaccount:shop:default")]), "restricted:latest");
    let with_root = namespace(json!({"annotations": {"openshift.io/sa.scc.uid-range": "0/1000"}}));
    assert_eq!(warn(22, &[with_root]), "baseline:latest");
    let at_run_level = namespace(json!({"labels": {"openshift.io/run-level": "1"}}));
    assert_eq!(warn(22, &[at_run_level, to_account("anyuid")]), "baseline:latest");
}

#[test]
fn a_synchronised_level_follows_the_accounts_that_exist_and_the_grants_of_the_own_file() {
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "agent", "namespace": "shop"}});
    let to_agent = |scc: &str| {
        let mut binding = grant(scc, "ServiceAccount", "agent");
        binding["metadata"]["name"] = json!("agent");
        binding
    };
    let warn = |files: &[&[Value]]| {
        let folder = tempfile::tempdir().unwrap();
        for (name, objects) in files.iter().enumerate() {
            std::fs::write(folder.path().join(format!("{name}.json")), stream(objects)).unwrap();
        }
        let report =
            clearance(&["check", folder.path().to_str().unwrap(), "--platform=openshift", "-ojson"], "").json();
        let workloads = report["workloads"].as_array().unwrap().iter();
        workloads.map(|one| one["podSecurity"]["warn"].as_str().unwrap().replace(":latest", "")).collect::<Vec<_>>()
    };
    let (web, agent) = (|| pod(json!({})), pod(json!({"serviceAccountName": "agent"})));
    assert_eq!(warn(&[&[to_agent("anyuid"), web(), agent]]), ["restricted", "baseline"]);
    assert_eq!(
        warn(&[&[account, web()], &[to_agent("privileged"), web()], &[to_agent("anyuid"), web()]]),
        ["baseline", "privileged", "baseline"]
    );
}

#[test]
fn priority_wins_unless_the_pod_is_pinned() {
    let mut pod = pod(json!({}));
    assert_eq!(verdict(OPENSHIFT, &[to_account("anyuid"), pod.clone()])["scc"]["policy"], "anyuid");
    pod["metadata"]["annotations"] = json!({"openshift.io/required-scc": "restricted-v2"});
    assert_eq!(verdict(OPENSHIFT, &[to_account("anyuid"), pod.clone()])["scc"]["policy"], "restricted-v2");
    pod["metadata"]["annotations"] = json!({"openshift.io/required-scc": "typo"});
    assert!(
        verdict(OPENSHIFT, &[pod])["scc"]["message"]
            .as_str()
            .unwrap()
            .starts_with("failed to retrieve the required SCC \"typo\"")
    );
}

#[test]
fn a_grant_to_the_deployer_helps_a_pod_and_not_a_deployment() {
    let (flags, root) = ("--platform openshift --as dev", || json!({"securityContext": {"runAsUser": 0}}));
    assert_eq!(verdict(flags, &[grant("anyuid", "User", "dev"), pod(root())])["admitted"], true);
    let refused = report(flags, &[grant("anyuid", "User", "dev"), deployment(root())]);
    assert_eq!((&refused["workloads"][0]["admitted"], rule_names(&refused)), (&json!(false), vec!["scc-refused"]));
    assert!(refused["findings"][0]["notes"].to_string().contains("only its service account counts"));
    assert!(refused["findings"][0]["help"].as_str().unwrap().ends_with("add-scc-to-user anyuid -z default -n shop"));
}

#[test]
fn an_id_from_a_project_range_is_unknown_without_the_namespace() {
    let admitted = |user: i64, facts: &[Value]| {
        verdict(OPENSHIFT, &[facts, &[pod(json!({"securityContext": {"runAsUser": user}}))]].concat())["admitted"]
            .take()
    };
    assert_eq!([admitted(1_000_660_000, &[]), admitted(1000, &[])], [Value::Null, json!(false)]);
    assert_eq!([admitted(1_000_660_000, &[project()]), admitted(1_000_500_001, &[project()])], [false, true]);
}

#[test]
fn sccs_are_skipped_only_where_openshift_skips_them() {
    let mut nameless = pod(json!({"hostPID": true}));
    nameless["metadata"] = json!({"name": "web"});
    let is_skipped =
        |flags: &str, objects: &[Value]| verdict(&format!("{OPENSHIFT} {flags}"), objects)["scc"].is_null();
    assert!(!is_skipped("", std::slice::from_ref(&nameless)));
    assert!(is_skipped("-n default", &[nameless]));
    assert!(is_skipped("", &[pod(json!({"os": {"name": "windows"}}))]));
    assert!(is_skipped("", &[namespace(json!({"labels": {"openshift.io/run-level": "1"}})), pod(json!({}))]));
}

#[test]
fn pod_security_labels_follow_the_widest_scc_in_the_namespace() {
    let warn = |facts: &[Value]| verdict(OPENSHIFT, &[facts, &[pod(json!({}))]].concat())["podSecurity"]["warn"].take();
    let opted_out = namespace(json!({"labels": {"security.openshift.io/scc.podSecurityLabelSync": "false"}}));
    assert_eq!(
        [warn(&[]), warn(&[to_account("anyuid")]), warn(&[to_account("hostaccess")])],
        ["restricted:latest", "baseline:latest", "privileged:latest"]
    );
    assert_eq!(warn(&[opted_out, to_account("anyuid")]), "restricted:latest");
}

#[test]
fn the_host_path_switch_overrides_the_list_of_volumes() {
    let admitted = |switch: bool, volumes: &str| {
        let scc = own_scc(json!({"allowHostDirVolumePlugin": switch, "volumes": ["projected", volumes]}));
        let pod = pod(json!({"volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}]}));
        verdict("--platform openshift --no-builtin-sccs", &[scc, pod])["admitted"].take()
    };
    assert_eq!([admitted(true, "secret"), admitted(false, "hostPath"), admitted(false, "*")], [true, false, false]);
}

#[test]
fn why_traces_each_candidate_the_grant_and_the_changes() {
    let input =
        stream(&[project(), to_account("nonroot-v2"), deployment(json!({"securityContext": {"runAsUser": 1001}}))]);
    let run = clearance(&["why", "deploy/web", "-", "--platform", "openshift", "-o", "json"], &input);
    let path = &run.json()["workloads"][0];
    let candidate =
        |name: &str| path["candidates"].as_array().unwrap().iter().find(|one| one["policy"] == name).unwrap();
    let line_of = |remark: &Value| input.lines().nth(remark["line"].as_u64().unwrap() as usize - 1).unwrap().trim();
    assert_eq!(
        ["anyuid", "restricted-v2", "nonroot-v2"].map(|name| &candidate(name)["result"]),
        ["not-usable", "refuses", "chosen"]
    );
    assert_eq!(line_of(&candidate("restricted-v2")["objections"][0]), r#""runAsUser": 1001"#);
    assert_eq!(line_of(&candidate("nonroot-v2")["grant"]), r#""name": "default""#);
    assert_eq!(
        path["mutations"][0],
        json!({"field": "spec.securityContext.seLinuxOptions.level", "before": null, "after": "s0:c22,c19"})
    );

    let missing = clearance(&["why", "deploy/wbe", "-"], &input);
    assert_eq!(
        (missing.status, missing.stderr.trim()),
        (2, "error: the input has no workload `deploy/wbe`; the nearest: `deployment/web`")
    );
}
