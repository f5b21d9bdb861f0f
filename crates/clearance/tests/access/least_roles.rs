//! `migrate rbac`.

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{
    objects::*,
    support::{
        deployment,
        plans::{actions, assert_breaks, step_names, with},
    },
};

const ACCOUNT: &str = "shop/sync";

/// Plans, and checks each `can-i` question against the new roles alone. One that starts with `!` must be refused.
#[track_caller]
fn plan(flags: &str, facts: &[Value], events: &[Value], questions: &[&str]) -> Value {
    let files = Files::new();
    // The log shows that its policy records reads and Events.
    let events = [events, &[event("kube-system/other", "list events -")]].concat();
    let plan =
        files.put("log", lines(&events)).run(&format!("migrate rbac - --audit-log @log -o json {flags}"), facts).json();
    assert_breaks(&plan, &[]);
    files.objects(
        "new",
        &actions(&plan, "least-roles").iter().map(|action| action["object"].clone()).collect::<Vec<_>>(),
    );
    for question in questions {
        let command =
            format!("can-i --as system:serviceaccount:shop:sync --with @new {}", question.trim_start_matches('!'));
        assert_eq!(files.run(&command, &[]).status, i32::from(question.starts_with('!')), "{question}: {plan:#}");
    }
    plan
}

fn admin() -> Vec<Value> {
    vec![binding("", "cluster-admin", ACCOUNT)]
}

fn events(all: &[&str]) -> Vec<Value> {
    all.iter().map(|words| event(ACCOUNT, words)).collect()
}

#[test]
fn the_roles_allow_the_log_and_names_stay_only_where_they_are_fixed() {
    let mut log = events(&[
        "list configmaps shop",
        "patch configmaps shop a",
        "get secrets shop keys",
        "create clusterroles.example.com - x",
    ]);
    log.push(with(event(ACCOUNT, "patch services shop web"), json!({"responseStatus": {"code": 201}})));
    log.extend([event("kube-system/coredns", "list pods -"), event(ACCOUNT, "create nodes stray one")]);
    let questions = [
        "watch configmaps -n shop",
        "patch configmaps/b -n shop",
        "!list configmaps -n other",
        "get secrets/keys -n shop",
    ];
    let more = ["!get secrets/other -n shop", "create services -n shop", "create nodes"];
    let plan = plan("", &admin(), &log, &[&questions[..], &more].concat());
    assert_eq!((step_names(&plan), column(&plan["accounts"], "user").len()), (vec!["least-roles", "old-bindings"], 1));
}

#[test]
fn a_second_plan_has_nothing_to_do() {
    let log = events(&["list pods shop"]);
    let made: Vec<_> =
        actions(&plan("", &admin(), &log, &[]), "least-roles").iter().map(|one| one["object"].clone()).collect();
    assert!(step_names(&plan("", &made, &log, &[])).is_empty());
}

#[test]
fn what_was_refused_counts_only_when_asked_for() {
    let refused = |words, decision: &str| {
        with(
            event(ACCOUNT, words),
            json!({"responseStatus": {"code": 403}, "annotations": {"authorization.k8s.io/decision": decision}}),
        )
    };
    let (facts, log) = (
        grant("shop", ACCOUNT, &["create pods"]),
        [refused("list secrets shop", "forbid"), refused("create pods shop", "allow")],
    );
    plan("", &facts, &log, &["!list secrets -n shop", "create pods -n shop"]);
    plan("--include-denied", &facts, &log, &["list secrets -n shop"]);
}

#[test]
fn what_no_log_shows_is_kept_and_nothing_is_added() {
    let rules = [
        "list,delete pods",
        "use securitycontextconstraints.security.openshift.io anyuid",
        "update widgets/finalizers.example.com",
    ];
    let questions = [
        "use scc/anyuid -n shop",
        "!use scc/privileged -n shop",
        "update widgets.example.com/finalizers -n shop",
        "!watch pods -n shop",
        "!delete pods -n shop",
    ];
    plan("", &grant("shop", ACCOUNT, &rules), &events(&["list pods shop"]), &questions);

    let agent = deployment(json!({"serviceAccountName": "sync", "hostNetwork": true}));
    let log = events(&["watch widgets.example.com -", "create services shop"]);
    let questions =
        ["use scc/hostnetwork-v2 -n shop", "!use scc/privileged -n shop", "update widgets.example.com/finalizers -A"];
    plan("--platform openshift", &[admin(), vec![agent]].concat(), &log, &questions);
}

#[test]
fn an_account_keeps_what_it_must_hold_to_grant() {
    let (reader, creation) = (
        role("shop", "reader", &["get secrets"]),
        event(ACCOUNT, "create roles.rbac.authorization.k8s.io shop reader"),
    );
    let exact = ["get secrets -n shop", "!escalate roles -n shop", "!list pods -n shop"];
    plan("", &admin(), &[with(creation.clone(), json!({"requestObject": reader}))], &exact);
    plan("", &[admin(), vec![reader]].concat(), std::slice::from_ref(&creation), &exact);
    plan("", &admin(), std::slice::from_ref(&creation), &["escalate roles -n shop", "!get secrets -n shop"]);
    plan("", &grant("shop", ACCOUNT, &["create roles.rbac.authorization.k8s.io", "get secrets"]), &[creation], &exact);
}

#[test]
fn every_delivery_of_a_log_gives_the_same_plan() {
    let mut log = events(&["list pods shop", "get secrets shop keys"]);
    log[1]["stageTimestamp"] = json!("2026-01-08T10:00:00.5Z");
    let each = |wrap: &dyn Fn(String) -> Value| log.iter().map(|event| wrap(event.to_string())).collect::<Vec<_>>();
    let messages =
        [each(&|event| json!({"message": event})), vec![json!({"message": "time=1 msg=\"access granted\""})]].concat();
    let records = each(&|event| json!({"category": "kube-audit", "properties": {"log": event, "stream": "stdout"}}));
    let forms = [
        lines(&log).replace('\n', "\r\n"),
        log.iter().map(|event| format!("2026-01-05T10:00:00.000Z {event}\n")).collect(),
        format!("{:#}", json!({"events": messages, "searchedLogStreams": []})),
        messages.iter().map(|one| json!({"messageType": "DATA_MESSAGE", "logEvents": [one]}).to_string()).collect(),
        lines(&records),
        lines(&[json!({"records": records})]),
        format!("{:#}", json!(log)),
        log.iter().map(|event| format!("{event:#}\n")).collect(),
    ];
    let files = Files::new();
    let planned = |text: &str| files.put("log", text).run("migrate rbac - --audit-log @log", &admin());
    let expected = planned(&lines(&log)).expect_success();
    assert!(expected.starts_with("The log has 2 events in 3 days, from 2026-01-05T10:00:00Z"), "{expected}");
    forms.iter().for_each(|form| assert_eq!(planned(form).expect_success(), expected, "{form}"));

    let long = lines(&log).repeat(5000);
    let cut = planned(&long[..long.len() - 9]);
    assert!(cut.status == 2 && cut.stderr.contains("log:10000: expected a whole audit event"), "{}", cut.stderr);
    let fragment = planned(&lines(&[messages[0].clone(), json!({"message": log[1].to_string()[..90]})]));
    assert!(fragment.status == 1 && fragment.stdout.contains("1 event cut short"), "{}", fragment.stdout);
}

#[test]
fn what_a_log_leaves_out_by_design_is_kept() {
    let entry = json!({"timestamp": "2026-01-05T10:00:00Z", "protoPayload": {
        "serviceName": "k8s.io",
        "methodName": "io.k8s.apps.v1.deployments.scale.patch",
        "resourceName": "apps/v1/namespaces/shop/deployments/web/scale",
        "authenticationInfo": {"principalEmail": "system:serviceaccount:shop:sync"},
        "authorizationInfo": [{"granted": true}],
    }});
    let facts = grant("shop", ACCOUNT, &["patch deployments/scale.apps", "list,delete pods", "create events"]);
    let files = Files::new();
    let plan =
        files.put("log", format!("{:#}", json!([entry]))).run("migrate rbac - --audit-log @log -o json", &facts).json();
    let rules = &actions(&plan, "least-roles")[0]["object"]["rules"];
    let rules: Vec<_> = rules
        .as_array()
        .unwrap()
        .iter()
        .map(|rule| format!("{} {}", rule["verbs"], rule["resources"]).replace('"', ""))
        .collect();
    assert_eq!(rules, ["[create] [events]", "[list] [pods]", "[patch] [deployments/scale]"]);
    let unused = files.run("access - -o json --audit-log @log", &facts).json();
    assert_eq!(unused["unused"][0]["rules"], json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["delete"]}]));
}
