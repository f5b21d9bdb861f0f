//! Pod Security: what the comparison with one real server cannot show.

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{clearance, deployment, namespace, pod, report, rule_names, verdict};

fn is_allowed(flags: &str, fields: Value) -> bool {
    verdict(flags, &[pod(fields)])["podSecurity"]["allowed"] == true
}

#[test]
fn checks_follow_the_older_of_the_pinned_and_the_server_version() {
    let sysctl = || json!({"securityContext": {"sysctls": [{"name": "net.ipv4.tcp_notsent_lowat", "value": "1"}]}});
    assert!(is_allowed("--level baseline", sysctl()));
    assert!(!is_allowed("--level baseline:v1.36", sysctl()));
    assert!(!is_allowed("--level baseline:v1.37 --kube-version 1.36", sysctl()));
}

#[test]
fn a_user_namespace_may_run_as_root_from_1_35() {
    let context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "runAsUser": 0});
    let root = || {
        let containers = json!([{"name": "web", "image": "web", "securityContext": context}]);
        json!({"hostUsers": false, "securityContext": {"seccompProfile": {"type": "RuntimeDefault"}}, "containers": containers})
    };
    assert!(is_allowed("--level restricted:v1.35", root()));
    assert!(!is_allowed("--level restricted:v1.34", root()));
}

#[test]
fn windows_pods_are_spared_the_linux_settings_from_1_25() {
    let windows = || json!({"os": {"name": "windows"}, "securityContext": {"runAsNonRoot": true}});
    assert!(is_allowed("--level restricted:v1.25", windows()));
    assert!(!is_allowed("--level restricted:v1.24", windows()));
}

#[test]
fn a_configuration_gives_defaults_and_exemptions() {
    let configuration = json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": [{
        "name": "PodSecurity",
        "configuration": {
            "apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration",
            "defaults": {"enforce": "baseline"},
            "exemptions": {"usernames": ["ops"], "runtimeClasses": ["kata"], "namespaces": ["kube-system"]},
        },
    }]});
    let admitted = |flags, workload| verdict(flags, &[configuration.clone(), workload])["admitted"] == true;
    assert!(!admitted("", pod(json!({"hostPID": true}))));
    assert!(admitted("", pod(json!({"hostPID": true, "runtimeClassName": "kata"}))));
    assert!(admitted("--as ops", pod(json!({"hostPID": true}))));
    assert!(!admitted("--as ops", deployment(json!({"hostPID": true}))), "a controller creates this pod");
}

#[test]
fn every_kind_of_workload_is_judged_at_the_line_of_its_cause() {
    let usual = json!({"spec": deployment(json!({"hostIPC": true}))["spec"]});
    let template = usual["spec"]["template"].clone();
    let by_labels = json!({"spec": {"selector": {"app": "web"}, "template": template}});
    let job = json!({"spec": {"template": {"spec": pod(json!({"hostIPC": true, "restartPolicy": "Never"}))["spec"]}}});
    let kinds = [
        ("apps/v1", "ReplicaSet", usual.clone()),
        ("apps/v1", "StatefulSet", usual.clone()),
        ("apps/v1", "DaemonSet", usual.clone()),
        ("batch/v1", "Job", job.clone()),
        ("v1", "ReplicationController", by_labels.clone()),
        ("apps.openshift.io/v1", "DeploymentConfig", by_labels),
        ("argoproj.io/v1alpha1", "Rollout", usual.clone()),
        ("batch/v1", "CronJob", json!({"spec": {"jobTemplate": job}})),
        ("v1", "PodTemplate", json!({"template": template})),
    ];
    for (api_version, kind, mut object) in kinds {
        (object["apiVersion"], object["kind"], object["metadata"]) =
            (json!(api_version), json!(kind), json!({"name": "web"}));
        let line = format!("{object:#}").lines().position(|line| line.contains("hostIPC")).unwrap() + 1;
        let report = report("--level baseline", &[object]);
        let finding = report["findings"].as_array().unwrap().iter().find(|one| one["rule"] == "pod-security");
        assert_eq!(finding.unwrap()["line"], line, "{kind}");
    }
}

#[test]
fn replicas_are_one_row_and_one_finding_but_each_is_a_workload() {
    let replica = |suffix: &str| {
        let mut pod = pod(
            json!({"hostPID": true, "nodeName": suffix, "volumes": [{"name": format!("kube-api-access-{suffix}"), "projected": {}}]}),
        );
        pod["metadata"] = json!({"name": format!("web-{suffix}"), "ownerReferences": [{"apiVersion": "apps/v1", "uid": "1", "kind": "ReplicaSet", "name": "web", "controller": true}]});
        pod
    };
    let pods = ["a", "b", "c"].map(replica);
    let report = report("--level baseline", &pods);
    assert_eq!((report["workloads"][2]["name"].as_str(), rule_names(&report)), (Some("web-c"), vec!["pod-security"]));
    let token_volumes = [0, 1, 2].map(|replica| &report["workloads"][replica]["volumes"][0]["name"]);
    assert_eq!(token_volumes, ["kube-api-access-a", "kube-api-access-b", "kube-api-access-c"]);
    let text = clearance(&["check", "-", "--verbose"], &crate::stream(&pods)).stdout;
    assert!(
        text.contains("\n3 pods of ReplicaSet/web ") && text.contains("3 workloads among 3 objects; 3 admitted"),
        "{text}"
    );
}

#[test]
fn a_workload_sees_the_namespace_of_its_own_file_and_then_the_last() {
    let folder = tempfile::tempdir().unwrap();
    let labelled = |level: &str| namespace(json!({"labels": {"pod-security.kubernetes.io/enforce": level}}));
    let files = [
        ("a", vec![labelled("restricted"), pod(json!({}))]),
        ("b", vec![pod(json!({}))]),
        ("c", vec![labelled("baseline")]),
    ];
    for (name, objects) in files {
        std::fs::write(folder.path().join(format!("{name}.json")), crate::stream(&objects)).unwrap();
    }
    let facts = crate::stream(&[labelled("privileged")]);
    let report = clearance(&["check", folder.path().to_str().unwrap(), "--with", "-", "-o", "json"], &facts).json();
    let enforced = |position: usize| report["workloads"][position]["podSecurity"]["enforce"].clone();
    assert_eq!([enforced(0), enforced(1)], ["restricted:latest", "baseline:latest"]);
    assert_eq!(rule_names(&report).iter().filter(|rule| **rule == "conflicting-definitions").count(), 1);
}
