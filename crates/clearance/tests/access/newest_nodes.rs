//! What nodes may do in releases that are newer than the real servers of these tests.

use std::fs;

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::support::clearance;

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "uid": name}, "spec": spec})
}

fn pod() -> Value {
    let sources = json!([{"podCertificate": {"signerName": "example.com/mounted"}}]);
    let volumes = json!([{"name": "certificate", "projected": {"sources": sources}}]);
    object("v1", "Pod", "web", json!({"nodeName": "a", "containers": [{"name": "web"}], "volumes": volumes}))
}

/// Whether node `a` may make a request.
fn allowed(request: &str, version: &str, facts: &Value) -> Value {
    let line = format!("can-i {request} --as system:node:a --kube-version {version} --with - -o json");
    clearance(&line.split(' ').collect::<Vec<_>>(), &facts.to_string()).json()["allowed"].take()
}

#[test]
fn every_node_gains_rules_in_1_37() {
    for request in [
        "watch clustertrustbundles.certificates.k8s.io",
        "create podcertificaterequests.certificates.k8s.io",
        "create events.events.k8s.io",
    ] {
        assert_eq!(["1.34", "1.37"].map(|version| allowed(request, version, &pod())), [false, true], "{request}");
    }
}

#[test]
fn a_node_reads_the_claim_for_its_pod_s_extended_resources() {
    let mut pod = pod();
    pod["status"] = json!({"extendedResourceClaimStatus": {"resourceClaimName": "gpu"}});
    let reads = ["gpu", "other"].map(|name| allowed(&format!("get resourceclaims/{name}"), "1.36", &pod));
    assert_eq!(reads, [true, false]);
}

#[test]
fn a_kind_that_could_not_be_listed_casts_doubt_only_on_what_it_decides() {
    let snapshot = json!({"apiVersion": "clearance.dev/v1alpha1", "kind": "Snapshot", "version": 1,
        "release": "v1.37.0", "openshift": false, "forbidden": [{"kind": "ResourceSlice", "resource": "resourceslices"}]});
    let reads = ["get resourceslices/gpu", "get secrets/tls"].map(|request| allowed(request, "1.37", &snapshot));
    assert_eq!(json!(reads), json!([null, false]));
}

#[test]
fn a_pod_certificate_s_signer_is_mounted_or_granted() {
    let rbac = |kind: &str, mut rest: Value| {
        (rest["apiVersion"], rest["kind"]) = (json!("rbac.authorization.k8s.io/v1"), json!(kind));
        rest["metadata"] = json!({"name": "signer"});
        rest
    };
    let rule = json!({"apiGroups": ["certificates.k8s.io"], "resources": ["example.com:granted"],
        "resourceNames": ["default"], "verbs": ["request-serviceaccounts-podcertificate-signer"]});
    let (role, subjects) =
        (json!({"kind": "Role", "name": "signer"}), json!([{"kind": "Group", "name": "system:nodes"}]));
    let facts = [
        pod(),
        object("v1", "Node", "a", json!({})),
        object("v1", "ServiceAccount", "default", json!({})),
        rbac("Role", json!({"rules": [rule]})),
        rbac("RoleBinding", json!({"roleRef": role, "subjects": subjects})),
    ];
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("facts.json");
    fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": facts}).to_string()).unwrap();
    let admitted = |signer: &str| {
        let spec = json!({"nodeName": "a", "nodeUID": "a", "podName": "web", "podUID": "web",
            "serviceAccountName": "default", "serviceAccountUID": "default", "signerName": signer});
        let request = json!({"operation": "CREATE", "namespace": "default", "object": {"spec": spec},
            "resource": {"group": "certificates.k8s.io", "resource": "podcertificaterequests"},
            "userInfo": {"username": "system:node:a", "groups": ["system:nodes"]}});
        let review = json!({"kind": "AdmissionReview", "request": request}).to_string();
        let run = clearance(&["review", "--kube-version", "1.37", "--with", file.to_str().unwrap()], &review);
        run.json()["response"]["allowed"].take()
    };
    assert_eq!(["example.com/mounted", "example.com/granted", "example.com/other"].map(admitted), [true, true, false]);
}
