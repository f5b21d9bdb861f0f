//! The controller under the chart's own RBAC.

use std::time::{Duration, SystemTime};

use clearance_testkit::{Client, ControlPlane, test, wait_until};
use serde_json::{Value, json};

use crate::support::*;

pub const VALUES: &str = "controller.sccs={anyuid,nonroot},controller.clusterRoles={workspace}";
const CLUSTER_ROLE: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles/clearance-controller";

pub fn start(cluster: &ControlPlane) -> Daemon {
    let arguments = "controller --cluster-role workspace --lease-namespace clearance --lease-duration 3";
    Daemon::start(&kubeconfig_of(cluster, "clearance", "clearance-controller"), arguments)
}

/// A cluster with the chart, the namespace `shop`, and a running controller.
fn installed(controllers: &[&str], values: &str) -> (Daemon, Client, ControlPlane) {
    let cluster = ControlPlane::builder().controllers(controllers).start();
    serve_sccs(&cluster.client());
    install(&cluster, &format!("{VALUES},webhook.enabled=false,{values}"));
    cluster.client().create_namespace("shop", &json!({}));
    (start(&cluster), cluster.client(), cluster)
}

pub fn grant(namespace: &str, name: &str, spec: Value) -> Value {
    object("clearance.dev/v1alpha1", "SccGrant", namespace, name, json!({"spec": spec}))
}

fn create(admin: &Client, name: &str, spec: Value) -> Value {
    admin.create(&grant("shop", name, spec)).expect_success()
}

/// Waits until a condition has this reason, and returns its message.
#[track_caller]
fn await_reason(admin: &Client, grant: &Value, condition: &str, reason: &str) -> String {
    let mut message = None;
    wait_until(&format!("{condition} is {reason}"), || {
        let conditions = admin.get(&admin.path(grant)).body["status"]["conditions"].clone();
        let found = items(&conditions).iter().find(|one| one["type"] == condition && one["reason"] == reason);
        message = found.map(|one| one["message"].as_str().unwrap().to_owned());
        message.is_some()
    });
    message.unwrap()
}

#[track_caller]
fn await_gone(admin: &Client, object: &Value) {
    wait_until("the object is gone", || admin.get(&admin.path(object)).status == 404);
}

fn path(resource: &str, name: &str) -> String {
    format!("{RBAC}/namespaces/shop/{resource}/{name}")
}

fn subjects(admin: &Client, binding: &str) -> Vec<Value> {
    items(&admin.get(&path("rolebindings", binding)).body["subjects"]).iter().map(|one| one["name"].clone()).collect()
}

/// What the API server's own authorizer says.
fn may_use(admin: &Client, account: &str, scc: &str) -> bool {
    let attributes = json!({"namespace": "shop", "verb": "use", "group": "security.openshift.io", "resource": "securitycontextconstraints", "name": scc});
    let spec = json!({"user": format!("system:serviceaccount:shop:{account}"), "resourceAttributes": attributes});
    admin.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &json!({"spec": spec})).body["status"]["allowed"]
        == true
}

fn edit_rules(admin: &Client, edit: impl FnOnce(&mut Vec<Value>)) {
    let mut role = admin.get(CLUSTER_ROLE).expect_success();
    edit(role["rules"].as_array_mut().unwrap());
    admin.put(CLUSTER_ROLE, &role).expect_success();
}

/// Adds the very rule that a message names.
fn add_named_rule(admin: &Client, message: &str) {
    let tree = clearance_manifest::Tree::parse(&message[message.find('{').unwrap()..]).unwrap();
    edit_rules(admin, |rules| rules.push(serde::Deserialize::deserialize(tree.roots().next().unwrap()).unwrap()));
}

#[test]
fn two_grants_share_one_binding_which_goes_with_the_last() {
    let (mut leader, admin, cluster) = installed(&[], "replicas=2");
    leader.await_log("leading");
    let mut standby = start(&cluster);
    let [web, api] = ["web", "api"].map(|name| create(&admin, name, json!({"serviceAccount": name, "scc": "anyuid"})));
    for grant in [&web, &api] {
        await_reason(&admin, grant, "Ready", "Granted");
    }
    let name = "clearance:scc:anyuid";
    assert_eq!(subjects(&admin, name), ["api", "web"]);
    wait_until("both may use it", || may_use(&admin, "web", "anyuid") && may_use(&admin, "api", "anyuid"));
    assert!(!may_use(&admin, "web", "nonroot"));
    let table = run_kubectl(&cluster, "get sccgrants -n shop").expect_success();
    assert!(
        table.lines().any(|row| row.split_whitespace().take(5).eq(["web", "web", "anyuid", "True", "Granted"])),
        "{table}"
    );

    admin.patch(&path("rolebindings", name), &json!({"subjects": [account("shop", "intruder")]})).expect_success();
    admin.delete(&path("roles", name)).expect_success();
    wait_until("drift is repaired", || subjects(&admin, name) == ["api", "web"] && may_use(&admin, "web", "anyuid"));

    admin.delete(&admin.path(&web)).expect_success();
    await_gone(&admin, &web);
    assert_eq!(subjects(&admin, name), ["api"]);

    assert!(!standby.log().contains("leading"));
    leader.terminate();
    assert!(leader.child.wait().unwrap().success());
    standby.await_log("leading");
    admin.delete(&admin.path(&api)).expect_success();
    await_gone(&admin, &api);
    assert_eq!(["roles", "rolebindings"].map(|resource| admin.get(&path(resource, name)).status), [404, 404]);

    let soon = SystemTime::now() + Duration::from_secs(4);
    let soon = jiff::Timestamp::try_from(soon).unwrap().to_string();
    let brief = create(&admin, "brief", json!({"serviceAccount": "web", "scc": "anyuid", "expiresAt": soon}));
    await_reason(&admin, &brief, "Ready", "Expired");
    assert_eq!(admin.get(&path("rolebindings", name)).status, 404);

    let workspace = create(&admin, "workspace", json!({"serviceAccount": "web", "clusterRole": "workspace"}));
    await_reason(&admin, &workspace, "Ready", "Granted");
    assert_eq!(admin.get(&path("rolebindings", "clearance:role:workspace")).body["roleRef"]["name"], "workspace");
    // The controller holds this role, so the API server would let it hand it on.
    let own = create(&admin, "own", json!({"serviceAccount": "web", "clusterRole": "clearance-controller"}));
    await_reason(&admin, &own, "Ready", "NotListed");
    assert_eq!(admin.get(&path("rolebindings", "clearance:role:clearance-controller")).status, 404);

    let foreign = admin.create(&rbac("Role", "shop", "clearance:scc:nonroot", json!({}))).expect_success();
    let blocked = create(&admin, "blocked", json!({"serviceAccount": "web", "scc": "nonroot"}));
    await_reason(&admin, &blocked, "Ready", "NameTaken");
    admin.delete(&admin.path(&blocked)).expect_success();
    await_gone(&admin, &blocked);
    assert_eq!(admin.get(&admin.path(&foreign)).body, foreign);
}

#[test]
fn a_missing_permission_is_named_and_the_controller_recovers() {
    let (_controller, admin, _cluster) = installed(&["namespace"], "replicas=2");
    let host = create(&admin, "host", json!({"serviceAccount": "web", "scc": "hostaccess"}));
    let message = await_reason(&admin, &host, "Ready", "MissingPermission");
    assert!(message.ends_with(r#"resourceNames: ["hostaccess"], verbs: ["use"]}"#), "{message}");
    let events = || admin.get("/api/v1/namespaces/shop/events").body["items"].clone();
    wait_until("an Event names it", || {
        items(&events()).iter().any(|one| one["message"] == message && one["type"] == "Warning")
    });
    add_named_rule(&admin, &message);
    await_reason(&admin, &host, "Ready", "Granted");

    let without_delete = |rules: &mut Vec<Value>| {
        rules.iter_mut().for_each(|rule| rule["verbs"].as_array_mut().unwrap().retain(|verb| verb != "delete"));
        rules.retain(|rule| !items(&rule["verbs"]).is_empty());
    };
    edit_rules(&admin, without_delete);
    admin.delete(&admin.path(&host)).expect_success();
    for resource in ["rolebindings", "roles"] {
        let rule = format!(r#"resources: ["{resource}"], verbs: ["delete"]}}"#);
        wait_until(&rule, || await_reason(&admin, &host, "Ready", "MissingPermission").ends_with(&rule));
        wait_until("the access has ended all the same", || !may_use(&admin, "web", "hostaccess"));
        add_named_rule(&admin, &await_reason(&admin, &host, "Ready", "MissingPermission"));
    }
    await_gone(&admin, &host);

    let last = create(&admin, "last", json!({"serviceAccount": "web", "scc": "anyuid"}));
    await_reason(&admin, &last, "Ready", "Granted");
    edit_rules(&admin, without_delete);
    admin.delete("/api/v1/namespaces/shop").expect_success();
    wait_until("the namespace is gone", || admin.get("/api/v1/namespaces/shop").status == 404);
}

#[test]
fn an_author_cannot_grant_what_they_do_not_hold() {
    let (_controller, admin, _cluster) = installed(&[], "replicas=2");
    let rules =
        json!([{"apiGroups": ["clearance.dev"], "resources": ["sccgrants"], "verbs": ["*"]}, use_scc("nonroot")]);
    allow(&admin, "shop", "author", json!({"kind": "User", "name": "jo"}), rules);
    let author = admin.impersonating("jo", &[]);
    let refusal = |spec: Value| author.dry_run().create(&grant("shop", "wish", spec)).message().to_owned();
    wait_until("the policy is in force", || {
        refusal(json!({"serviceAccount": "web", "scc": "anyuid"})).contains("must hold `use`")
    });
    assert!(refusal(json!({"serviceAccount": "web", "clusterRole": "workspace"})).contains("must hold `bind`"));
    for adopt in [json!({"roleBindings": ["admins"]}), json!({"roles": ["admins"]}), json!({"sccUser": true})] {
        assert!(refusal(json!({"serviceAccount": "web", "scc": "nonroot", "adopt": adopt})).contains("to adopt"));
    }
    assert!(refusal(json!({"serviceAccount": "web"})).contains("exactly one of"));

    let held = create(&author, "held", json!({"serviceAccount": "web", "scc": "nonroot"}));
    await_reason(&admin, &held, "Ready", "Granted");
    assert_eq!(author.patch(&admin.path(&held), &json!({"spec": {"scc": "anyuid"}})).status, 422);

    let lapsed = create(
        &admin,
        "lapsed",
        json!({"serviceAccount": "web", "scc": "anyuid", "expiresAt": "2020-01-01T00:00:00Z"}),
    );
    assert_eq!(author.patch(&admin.path(&lapsed), &json!({"spec": {"expiresAt": null}})).status, 403);
    author.patch(&admin.path(&lapsed), &json!({"metadata": {"labels": {"team": "a"}}})).expect_success();
    await_reason(&admin, &lapsed, "Ready", "Expired");
    assert!(!may_use(&admin, "web", "anyuid"));
}

#[test]
fn adoption_removes_the_legacy_access_and_never_interrupts_it() {
    let (_controller, admin, _cluster) = installed(&[], "controller.adoption=true");
    let anyuid =
        admin.create(&scc("anyuid", "RunAsAny", &["system:serviceaccount:shop:web", "other"])).expect_success();
    allow(&admin, "shop", "old", account("shop", "web"), json!([use_scc("anyuid")]));
    allow(&admin, "shop", "common", account("shop", "web"), json!([use_scc("anyuid")]));
    let both = json!({"subjects": [account("shop", "web"), account("shop", "api")]});
    admin.patch(&path("rolebindings", "common"), &both).expect_success();
    let more = json!([use_scc("anyuid"), {"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]);
    allow(&admin, "shop", "wider", account("shop", "job"), more);
    allow(&admin, "shop", "host", account("shop", "web"), json!([use_scc("hostaccess")]));
    wait_until("the legacy access works", || may_use(&admin, "web", "anyuid"));

    let adopt = json!({"roles": ["old"], "roleBindings": ["old", "common", "absent"], "sccUser": true});
    let web = create(&admin, "web", json!({"serviceAccount": "web", "scc": "anyuid", "adopt": adopt}));
    let job =
        create(&admin, "job", json!({"serviceAccount": "job", "scc": "anyuid", "adopt": {"roleBindings": ["wider"]}}));
    let host = create(
        &admin,
        "host",
        json!({"serviceAccount": "web", "scc": "hostaccess", "adopt": {"roleBindings": ["host"]}}),
    );
    wait_until("the legacy Role is gone", || {
        assert!(may_use(&admin, "web", "anyuid"));
        admin.get(&path("roles", "old")).status == 404
    });
    await_reason(&admin, &web, "Adopted", "Adopted");
    assert_eq!(admin.get(&path("rolebindings", "old")).status, 404);
    assert_eq!(subjects(&admin, "common"), ["api"]);
    assert_eq!(admin.get(&admin.path(&anyuid)).body["users"], json!(["other"]));

    assert!(await_reason(&admin, &job, "Adopted", "StillNeeded").contains("gives more than this grant"));
    await_reason(&admin, &host, "Adopted", "Waiting");
    assert_eq!([subjects(&admin, "wider"), subjects(&admin, "host")], [["job"], ["web"]]);
}

fn expire(admin: &Client, grant: &Value) {
    admin.patch(&admin.path(grant), &json!({"spec": {"expiresAt": "2020-01-01T00:00:00Z"}})).expect_success();
}

#[test]
fn neither_a_finalizer_nor_a_lost_label_keeps_the_access() {
    let (controller, admin, cluster) = installed(&[], "replicas=2");
    let rules =
        json!([{"apiGroups": ["rbac.authorization.k8s.io"], "resources": ["rolebindings"], "verbs": ["patch"]}]);
    allow(&admin, "shop", "patcher", json!({"kind": "User", "name": "jo"}), rules);
    let [held, bare] =
        ["anyuid", "nonroot"].map(|scc| create(&admin, scc, json!({"serviceAccount": "web", "scc": scc})));
    for (grant, scc) in [(&held, "anyuid"), (&bare, "nonroot")] {
        await_reason(&admin, grant, "Ready", "Granted");
        wait_until("the access is given", || may_use(&admin, "web", scc));
    }
    // With no controller to put the label back before the grant ends.
    drop(controller);
    let [finalized, unlabelled] =
        ["anyuid", "nonroot"].map(|scc| path("rolebindings", &format!("clearance:scc:{scc}")));
    let finalizers = |names: Value| json!({"metadata": {"finalizers": names}});
    admin.impersonating("jo", &[]).patch(&finalized, &finalizers(json!(["example.com/keep"]))).expect_success();
    admin.patch(&unlabelled, &json!({"metadata": {"labels": null}})).expect_success();
    [&held, &bare].iter().for_each(|grant| expire(&admin, grant));
    let _controller = start(&cluster);

    await_reason(&admin, &bare, "Ready", "Expired");
    assert_eq!(admin.get(&unlabelled).status, 404);
    let message = await_reason(&admin, &held, "Ready", "BindingSurvives");
    assert!(message.contains("names nobody") && message.contains("example.com/keep"), "{message}");
    wait_until("the access has ended", || !may_use(&admin, "web", "anyuid") && !may_use(&admin, "web", "nonroot"));
    admin.delete(&admin.path(&held)).expect_success();
    admin.patch(&finalized, &finalizers(json!(null))).expect_success();
    await_gone(&admin, &held);
}

#[test]
fn an_account_cannot_renew_or_pass_on_what_a_grant_gives_it() {
    let (_controller, admin, _cluster) = installed(&[], "replicas=2");
    let rules = json!([{"apiGroups": ["clearance.dev"], "resources": ["sccgrants"], "verbs": ["*"]}]);
    allow(&admin, "shop", "author", account("shop", "web"), rules);
    let own =
        create(&admin, "own", json!({"serviceAccount": "web", "scc": "anyuid", "expiresAt": "2999-01-01T00:00:00Z"}));
    wait_until("the access is given", || may_use(&admin, "web", "anyuid"));
    let web = admin.impersonating("system:serviceaccount:shop:web", &[]).dry_run();
    for account in ["web", "accomplice"] {
        let again = grant("shop", "again", json!({"serviceAccount": account, "scc": "anyuid"}));
        wait_until("the policy refuses it", || web.create(&again).message().contains("holds this through a grant"));
    }
    assert_eq!(web.patch(&admin.path(&own), &json!({"spec": {"expiresAt": null}})).status, 403);
}
