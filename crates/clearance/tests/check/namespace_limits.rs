//! What a namespace's phase and annotations, and an account's list of Secrets, refuse.

use std::fs;

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{advice, clearance, deployment, namespace, pod, report, rule_names, stream, verdict};

#[test]
fn a_terminating_namespace_takes_updates_and_nothing_new() {
    let mut ending = namespace(json!({}));
    ending["status"] = json!({"phase": "Terminating"});
    let map = |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": "shop"}});
    let facts = tempfile::NamedTempFile::new().unwrap();
    fs::write(&facts, stream(&[ending.clone(), map("old")])).unwrap();
    let objects = [namespace(json!({})), map("old"), map("new"), deployment(json!({}))];
    let said = report(&format!("--with {}", facts.path().display()), &objects);
    let refused: Vec<_> = said["refused"].as_array().unwrap().iter().map(|one| &one["name"]).collect();
    assert_eq!(refused, ["new", "web"]);
    assert_eq!(rule_names(&said), ["namespace-terminating"; 2]);

    // The server drops the `status` of a manifest, and a stored workload is not created again.
    assert_eq!(verdict("", &[ending.clone(), pod(json!({}))])["admitted"], true);
    let mut stored = deployment(json!({}));
    (stored["metadata"]["uid"], ending["metadata"]["uid"]) = (json!("1"), json!("2"));
    assert_eq!(verdict("", &[ending, stored])["admitted"], true);
}

#[test]
fn an_account_limits_its_pods_to_its_own_secrets_only_if_it_says_so() {
    let with = |flags: &str, enforces: &str, secret: &str| {
        let annotations = json!({"kubernetes.io/enforce-mountable-secrets": enforces});
        let metadata = json!({"name": "default", "namespace": "shop", "annotations": annotations});
        let account =
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata, "secrets": [{"name": "own"}]});
        report(flags, &[account, deployment(json!({"volumes": [{"name": "keys", "secret": {"secretName": secret}}]}))])
    };
    for (flags, enforces, secret) in [("", "true", "own"), ("--kube-version 1.20", "true", "own"), ("", "no", "other")]
    {
        assert_eq!(with(flags, enforces, secret)["workloads"][0]["admitted"], true, "{flags} {enforces} {secret}");
    }
    let refused = with("", "true", "other");
    assert_eq!(rule_names(&refused), ["service-account-refused"]);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    assert!(text(&refused["findings"][0]["help"]).contains("`secrets` of ServiceAccount `default`"));
    let message = text(&refused["workloads"][0]["refusal"]["message"]);
    assert!(advice(&message).contains("add `{name: other}` to the account's `secrets`"));
}

#[test]
fn a_whitelist_of_tolerations_counts_only_where_its_plugin_is_on() {
    let annotations = json!({"scheduler.alpha.kubernetes.io/tolerationsWhitelist": r#"[{"key": "gpu"}]"#});
    let objects = [namespace(json!({"annotations": annotations})), deployment(json!({}))];
    assert_eq!(verdict("", &objects)["admitted"], true);
    assert_eq!(verdict("--platform openshift", &objects)["refusal"]["stage"], "PodTolerationRestriction");
}

#[test]
fn a_refused_toleration_is_an_internal_error_with_the_bare_message() {
    let annotations = json!({"scheduler.alpha.kubernetes.io/tolerationsWhitelist": r#"[{"key": "gpu"}]"#});
    let facts = tempfile::NamedTempFile::new().unwrap();
    fs::write(&facts, stream(&[namespace(json!({"annotations": annotations}))])).unwrap();
    let request = json!({
        "uid": "1", "operation": "CREATE", "namespace": "shop", "object": pod(json!({})),
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "userInfo": {"username": "jo"},
    });
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request});
    let arguments = ["review", "--platform", "openshift", "--with", facts.path().to_str().unwrap()];
    let answer: Value = serde_json::from_str(&clearance(&arguments, &review.to_string()).stdout).unwrap();
    let message =
        "pod tolerations (possibly merged with namespace default tolerations) conflict with its namespace whitelist";
    assert_eq!(answer["response"]["status"], json!({"code": 500, "message": message}));
}
