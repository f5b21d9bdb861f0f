//! Pod certificates and trust bundles, on a server whose feature gates turn them on.

use clearance_testkit::{Client, ControlPlane, test, wait_until};
use itertools::iproduct;
use rcgen::{KeyPair, PKCS_ED25519, PublicKeyData, SigningKey};
use serde_json::{Value, json};

use super::{NODES, USERS, cluster};
use crate::{
    reviews::{Case, assert_agreement},
    support::assert_balanced,
};

const GATES: &str = "PodCertificateRequest=true,ClusterTrustBundle=true";
const GROUP: &str = "certificates.k8s.io";

/// The request that the kubelet of `pod` would make, with `changed` fields.
fn request(facts: &[Value], pod: &str, changed: &Value) -> Value {
    let find = |kind: &str, name: &Value| {
        let is_it = |fact: &&Value| fact["kind"] == kind && fact["metadata"]["name"] == *name;
        facts.iter().find(is_it).unwrap()
    };
    let pod = find("Pod", &json!(pod));
    let (node, account) = (&pod["spec"]["nodeName"], json!("a"));
    let mut spec = json!({
        "signerName": "example.com/pods", "podName": pod["metadata"]["name"], "podUID": pod["metadata"]["uid"],
        "nodeName": node, "nodeUID": find("Node", node)["metadata"]["uid"],
        "serviceAccountName": account, "serviceAccountUID": find("ServiceAccount", &account)["metadata"]["uid"],
    });
    spec.as_object_mut().unwrap().extend(changed.as_object().unwrap().clone());
    let key = KeyPair::generate_for(&PKCS_ED25519).unwrap();
    let proof = key.sign(spec["podUID"].as_str().unwrap().as_bytes()).unwrap();
    spec["proofOfPossession"] = json!(data_encoding::BASE64.encode(&proof));
    spec["pkixPublicKey"] = json!(data_encoding::BASE64.encode(&key.subject_public_key_info()));
    cluster::object("certificates.k8s.io/v1alpha1", "PodCertificateRequest", "shop", "request", spec)
}

fn create(client: &Client, user: usize, object: &Value) -> Case {
    let request = json!({"operation": "CREATE", "namespace": "shop", "object": object,
        "resource": {"group": GROUP, "resource": "podcertificaterequests"}});
    Case::write(client, USERS[user], &client.collection_path(object), request).unwrap()
}

#[test]
fn pod_certificates_agree_with_a_real_api_server() {
    let server = ControlPlane::builder()
        .flag("--enable-admission-plugins=NodeRestriction")
        .flag(format!("--feature-gates={GATES}"))
        .flag(format!("--runtime-config={GROUP}/v1alpha1=true,{GROUP}/v1beta1=true"))
        .start();
    let client = server.client();
    ["shop", "ops"].iter().for_each(|name| client.create_namespace(name, &json!({})));
    let pod = |name: &str, node: &str, account: &str| {
        let spec =
            json!({"nodeName": node, "serviceAccountName": account, "containers": [{"name": "c", "image": "app"}]});
        cluster::object("v1", "Pod", "shop", name, spec)
    };
    let mut mirror = pod("mirror", "n1", "");
    mirror["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "x"});
    let objects =
        [cluster::fixed(), vec![mirror, pod("other", "n1", "b"), pod("far", "n2", "a"), pod("own", "n1", "a")]];
    let mut facts: Vec<_> = objects.concat().iter().map(|object| client.create(object).expect_success()).collect();
    let sound = request(&facts, "own", &json!({}));
    wait_until("admission knows the last pod", || create(&client, 0, &sound).is_allowed());
    facts.push(client.create(&sound).expect_success());
    let access =
        |user: usize, attributes: Value| Case::access(&client, USERS[user], json!({"resourceAttributes": attributes}));
    let read = json!({"verb": "get", "group": GROUP, "resource": "podcertificaterequests", "namespace": "shop", "name": "request"});
    wait_until("the graph has the request", || access(0, read.clone()).is_allowed());

    let mut cases = Vec::new();
    let own_node = json!({"nodeName": NODES[0], "nodeUID": sound["spec"]["nodeUID"]});
    let stale = ["nodeUID", "podUID", "serviceAccountUID", "podName"].map(|field| json!({field: "stale"}));
    for (user, pod, changed) in
        iproduct!([0, 3], ["own", "far", "other", "mirror"], stale.iter().chain([&json!({}), &own_node]))
    {
        let mut object = request(&facts, pod, changed);
        object["metadata"]["name"] = json!("next");
        cases.push(create(&client, user, &object));
    }
    let resources = [("podcertificaterequests", ""), ("podcertificaterequests", "status"), ("clustertrustbundles", "")];
    let verbs = ["get", "list", "watch", "create", "update", "delete"];
    for (user, (resource, subresource), verb, name, selector) in
        iproduct!([0, 3], resources, verbs, ["", "request"], ["a=b", "spec.nodeName=n1"])
    {
        cases.push(access(
            user,
            json!({"verb": verb, "group": GROUP, "resource": resource, "subresource": subresource,
            "namespace": "shop", "name": name, "fieldSelector": {"rawSelector": selector}}),
        ));
    }
    facts.push(json!({"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": "ClusterConfiguration",
        "kubernetesVersion": clearance_testkit::DEFAULT_VERSION, "apiServer": {"extraArgs": {"feature-gates": GATES}}}));
    assert_agreement("pod certificates", &[], &facts, &cases);
    assert_balanced(cases.len(), cases.iter().filter(|case| case.is_allowed()).count());
}
