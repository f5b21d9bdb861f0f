//! After `migrate rbac --apply`, every logged request gets the answer that it had, and no account has gained a right.

use std::fs;

use clearance_testkit::{Client, ControlPlane, Dice, assert_balanced, seeds, test, wait_until};
use itertools::iproduct;
use serde_json::{Value, json};

use crate::support::*;

const VERBS: [&str; 9] = ["get", "list", "watch", "create", "update", "patch", "delete", "impersonate", "escalate"];
const RESOURCES: [(&str, &str); 8] = [
    ("", "configmaps"),
    ("", "secrets"),
    ("", "users"),
    ("", "groups"),
    ("authentication.k8s.io", "uids"),
    ("authentication.k8s.io", "userextras/scopes"),
    ("rbac.authorization.k8s.io", "clusterroles"),
    ("shop.test", "widgets"),
];

/// The status of each request that the seed chooses. Writes are dry runs, so they can be repeated.
fn requests(client: &Client, seed: u64) -> Vec<u16> {
    let (mut dice, client) = (Dice::new(seed), client.dry_run());
    let owner = json!({"apiVersion": "v1", "kind": "Secret", "name": "one", "uid": "1"});
    let request = |_| {
        let namespace = dice.one(&["shop", "ops"]);
        let collection = format!("/api/v1/namespaces/{namespace}/{}", dice.one(&["configmaps", "secrets"]));
        let one = format!("{collection}/{}", dice.one(&["one", "two"]));
        let answer = match dice.0.u8(..9) {
            0 => client.get(&collection),
            1 => client.get(&one),
            2 => client.patch(&one, &json!({"metadata": {"labels": {"a": "b"}}})),
            3 => client.patch(&one, &json!({"metadata": {"ownerReferences": [owner]}})),
            4 => client.impersonating("ann", &dice.some(&["system:authenticated", "team"], 2)).get("/version"),
            5 => client.impersonating("ann", &[]).with_header("Impersonate-Uid", "7").get("/version"),
            6 => client.impersonating("ann", &[]).with_header("Impersonate-Extra-scopes", "view").get("/version"),
            7 => {
                let rule = json!({"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"a": "b"}}]}});
                client.post(&format!("{RBAC}/clusterroles"), &rbac("ClusterRole", "", "sum", rule))
            }
            _ => {
                client.post("/apis/shop.test/v1/widgets", &object("shop.test/v1", "Widget", namespace, "w", json!({})))
            }
        };
        answer.status
    };
    (0..14).map(request).collect()
}

/// Whether the server allows `user` each right of a grid.
fn rights(admin: &Client, user: &str) -> Vec<bool> {
    let may = |(verb, (group, resource), namespace): (&str, (&str, &str), &str)| {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let asked = json!({"verb": verb, "group": group, "resource": resource, "subresource": subresource, "namespace": namespace, "name": "one"});
        let spec = json!({"user": user, "resourceAttributes": asked});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        admin.create(&review).expect_success()["status"]["allowed"] == true
    };
    iproduct!(VERBS, RESOURCES, ["", "shop"]).map(may).collect()
}

#[test]
fn a_plan_keeps_every_answer_and_adds_no_right() {
    let folder = tempfile::tempdir().unwrap();
    let (policy, log) = (folder.path().join("policy.yaml"), folder.path().join("audit.log"));
    let rules = json!([{"level": "Request", "userGroups": ["system:serviceaccounts"]}]);
    fs::write(&policy, json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}).to_string()).unwrap();
    let cluster = (ControlPlane::builder().flag(format!("--audit-policy-file={}", policy.display())))
        .flag(format!("--audit-log-path={}", log.display()))
        .flag("--enable-admission-plugins=OwnerReferencesPermissionEnforcement")
        .start();
    let admin = cluster.client();
    ["ops", "shop"].into_iter().for_each(|name| admin.create_namespace(name, &json!({})));
    for (namespace, kind, name) in iproduct!(["ops", "shop"], ["ConfigMap", "Secret"], ["one", "two"]) {
        admin.create(&object("v1", kind, namespace, name, json!({}))).expect_success();
    }
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let spec = json!({"group": "shop.test", "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [version]});
    admin
        .create(&object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            "",
            "widgets.shop.test",
            json!({"spec": spec}),
        ))
        .expect_success();
    admin.collection_path(&json!({"apiVersion": "shop.test/v1", "kind": "Widget"}));

    let accounts = seeds(0..12).map(|seed| {
        let (mut dice, name) = (Dice::new(seed + 1000), format!("account-{seed}"));
        admin.create(&object("v1", "ServiceAccount", "ops", &name, json!({}))).expect_success();
        let rule = |(group, resource)| json!({"apiGroups": [group], "resources": [resource], "verbs": dice.0.choose_multiple(VERBS, 7)});
        let rules: Value = RESOURCES.into_iter().map(rule).collect();
        allow(&admin, if dice.one_in(4) { "shop" } else { "" }, &name, account("ops", &name), rules);
        let token = admin.post(&format!("/api/v1/namespaces/ops/serviceaccounts/{name}/token"), &json!({"spec": {}}));
        let client = admin.with_token(token.expect_success()["status"]["token"].as_str().unwrap());
        let (user, answers) = (format!("system:serviceaccount:ops:{name}"), requests(&client, seed));
        (seed, rights(&admin, &user), user, client, answers)
    });
    let accounts: Vec<_> = accounts.collect();

    // One more request of each, which was throttled before any authorizer saw it.
    let throttled = accounts.iter().map(|(_, _, user, ..)| {
        let target = json!({"resource": "secrets"});
        let event = json!({"stage": "ResponseComplete", "verb": "watch", "user": {"username": user}, "objectRef": target, "responseStatus": {"code": 429}});
        format!("{event}\n")
    });
    let whole = folder.path().join("whole.log");
    fs::write(&whole, fs::read_to_string(&log).unwrap() + &throttled.collect::<String>()).unwrap();
    let plan =
        clearance(&cluster.kubeconfig(), &format!("migrate rbac --cluster --apply --audit-log {}", whole.display()))
            .expect_success();

    for (seed, before, user, client, answers) in &accounts {
        wait_until(&format!("the old binding of {user} no longer counts:\n{plan}"), || rights(&admin, user) != *before);
        assert_eq!(requests(client, *seed), *answers, "CLEARANCE_TEST_SEED={seed}\n{plan}");
        assert!(
            rights(&admin, user).iter().zip(before).all(|(now, then)| now <= then),
            "CLEARANCE_TEST_SEED={seed}\n{plan}"
        );
    }
    let answers = accounts.iter().flat_map(|(.., answers)| answers);
    assert_balanced(answers.clone().count(), answers.filter(|status| **status < 300).count());
}
