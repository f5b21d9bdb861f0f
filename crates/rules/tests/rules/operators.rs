//! What the Operator Lifecycle Manager makes of a ClusterServiceVersion.

use clearance_access::authorization::{Decision, authorize};
use clearance_model::{access_request::AccessRequest, user::User};
use serde_json::{Value, json};

use crate::support::{load, pod, stream};

fn bundle(modes: &[&str]) -> Value {
    let rules = json!([{"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}]);
    let template =
        json!({"metadata": {"annotations": {"openshift.io/required-scc": "own"}}, "spec": pod(json!({}))["spec"]});
    let install = json!({
        "permissions": [{"serviceAccountName": "op", "rules": rules}],
        "deployments": [{"name": "op", "spec": {"template": template}}],
    });
    json!({
        "apiVersion": "operators.coreos.com/v1alpha1", "kind": "ClusterServiceVersion",
        "metadata": {"name": "op.v1", "namespace": "ops", "annotations": {"openshift.io/required-scc": "anyuid"}},
        "spec": {
            "installModes": modes.iter().map(|mode| json!({"type": mode, "supported": true})).collect::<Value>(),
            "install": {"spec": install},
        },
    })
}

#[test]
fn its_annotations_replace_the_template_s() {
    let cluster = load(&[], &stream(&[bundle(&[])])).0;
    assert_eq!(cluster.workloads[0].pod.annotations.get("openshift.io/required-scc"), Some("anyuid"));
}

#[test]
fn its_permissions_hold_where_its_group_says() {
    let allowed = |modes: &[&str], group: Option<Value>| {
        let metadata = json!({"name": "group", "namespace": "ops"});
        let group = group.map(|spec| json!({"apiVersion": "operators.coreos.com/v1", "kind": "OperatorGroup", "metadata": metadata, "spec": spec}));
        let cluster = load(&[], &stream(&[bundle(modes)].into_iter().chain(group).collect::<Vec<_>>())).0;
        ["ops", "shop", "bank"].map(|namespace| {
            let request = AccessRequest::new("list", "", "secrets").in_namespace(namespace);
            matches!(authorize(cluster.view(), &User::service_account("ops", "op"), &request), Decision::Allowed(_))
        })
    };
    let both = ["OwnNamespace", "AllNamespaces"];
    assert_eq!(allowed(&both, None), [true, false, false]);
    assert_eq!(allowed(&both, Some(json!({"targetNamespaces": ["shop"]}))), [true, true, false]);
    assert_eq!(allowed(&both, Some(json!({}))), [true; 3]);
    assert_eq!(allowed(&both[1..], None), [true; 3]);
}
