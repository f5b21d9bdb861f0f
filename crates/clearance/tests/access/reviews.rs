//! `access`.

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{
    objects::*,
    support::{
        deployment, namespace,
        plans::{list, text, with},
        report, rule_names,
    },
};

fn review(flags: &str, objects: &[Value]) -> Value {
    Files::new().run(&format!("access - -o json {flags}"), objects).json()
}

/// `RISK SCOPE` for the subject with this name.
fn risks(review: &Value, name: &str) -> Vec<String> {
    let rows = list(&review["subjects"]).iter().filter(|row| row["name"] == name);
    rows.flat_map(|row| list(&row["risks"]))
        .map(|one| format!("{} {}", text(&one["risk"]), text(&one["scope"])))
        .collect()
}

fn is_admin(review: &Value, name: &str) -> bool {
    risks(review, name).contains(&"cluster-admin *".into())
}

fn restricted() -> Value {
    namespace(json!({"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}))
}

#[test]
fn a_path_to_cluster_admin_may_have_any_length() {
    let hops = (0..200).flat_map(|at| grant(&format!("n{at}"), &format!("n{}/a{}", at + 1, at + 1), &["create pods"]));
    let objects =
        [hops.collect(), vec![binding("", "cluster-admin", "n0/a0")], grant("", "ann", &["impersonate users bob"])];
    let found = review(
        "",
        &[&objects.concat()[..], &[binding("n200", "edit", "bob"), binding("n200", "view", "eve")]].concat(),
    );
    assert!(is_admin(&found, "a200") && is_admin(&found, "ann") && risks(&found, "eve").is_empty());
}

#[test]
fn a_token_is_taken_only_where_there_is_one() {
    let facts = [grant("shop", "debugger", &["create pods/exec"]), grant("shop", "reader", &["get secrets"])];
    let facts = [
        facts.concat(),
        grant("shop", "minter", &["create,get secrets"]),
        vec![binding("", "cluster-admin", "shop/default")],
    ]
    .concat();
    let admins = |more: &[Value]| {
        let found = review("", &[&facts, more].concat());
        ["debugger", "reader", "minter"].map(|name| is_admin(&found, name))
    };
    let secret = json!({"type": "kubernetes.io/service-account-token", "metadata": {"annotations": {"kubernetes.io/service-account.name": "default"}}});
    assert_eq!(admins(&[deployment(json!({"automountServiceAccountToken": false}))]), [false, false, true]);
    assert_eq!(admins(&[deployment(json!({})), object("v1", "Secret", "shop", "token", secret)]), [true; 3]);
}

#[test]
fn a_privileged_pod_takes_an_open_namespace_or_its_labels_and_on_openshift_an_scc() {
    let can = |flags, more: &[Value]| {
        risks(&review(flags, &[more, &[binding("shop", "edit", "dev")]].concat()), "dev")
            .contains(&"privileged-pods shop".into())
    };
    assert!(can("", &[]) && !can("", &[restricted()]));
    assert!(can("", &[grant("shop", "dev", &["patch namespaces"]), vec![restricted()]].concat()));
    let scc = |name: &str| binding("shop", &format!("system:openshift:scc:{name}"), "shop/agent");
    assert!(can("--platform openshift", &[scc("privileged")]) && !can("--platform openshift", &[scc("anyuid")]));
}

#[test]
fn rights_count_where_they_hold_and_through_groups_and_other_accounts() {
    let rules = ["get nodes/proxy", "delete validatingwebhookconfigurations.admissionregistration.k8s.io"];
    let objects = [
        grant("shop", "local", &rules),
        grant("prod", "@system:serviceaccounts:ci", &["list secrets"]),
        grant("vault", "shop/sync", &["list secrets"]),
        grant("shop", "dev", &["create serviceaccounts/token"]),
        vec![binding("ci", "view", "ci/runner")],
    ];
    let found = review("", &objects.concat());
    assert!(risks(&found, "local").is_empty());
    assert_eq!(risks(&found, "runner"), ["read-secrets prod"]);
    assert_eq!(risks(&found, "dev"), ["read-secrets vault", "impersonate shop"]);
    assert_eq!(
        risks(&review("", &grant("", "wide", &rules)), "wide"),
        ["cluster-admin *", "change-admission *", "reach-nodes *"]
    );
}

#[test]
fn only_the_platform_s_own_subjects_are_hidden() {
    let subjects = json!([{"kind": "Group", "name": "system:masters"}, {"kind": "User", "name": "intruder"}]);
    let metadata = json!({"name": "cluster-admin", "labels": {"kubernetes.io/bootstrapping": "rbac-defaults"}});
    let stock = with(binding("", "cluster-admin", "x"), json!({"metadata": metadata, "subjects": subjects}));
    let objects = [stock, binding("", "cluster-admin", "kube-system/tiller")];
    for flags in ["", "--platform openshift"] {
        assert_eq!(column(&review(flags, &objects)["subjects"], "name"), ["intruder", "tiller"]);
    }
    assert!(is_admin(&review("--system", &objects), "system:masters"));
}

#[test]
fn what_is_unused_is_listed_and_the_log_adds_rights() {
    let labelled = with(
        role("", "summed", &["get pods"]),
        json!({"metadata": {"labels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}}),
    );
    let others = vec![
        role("", "spare", &["get pods"]),
        labelled,
        binding("shop", "gone", "ann"),
        binding("shop", "view", "shop/left"),
    ];
    let sync =
        grant("shop", "shop/sync", &["get,delete pods", "use securitycontextconstraints.security.openshift.io anyuid"]);
    let objects =
        [others, sync, vec![deployment(json!({})), object("v1", "ServiceAccount", "shop", "sync", json!({}))]].concat();
    let files = Files::new();
    let found = files
        .put("log", lines(&[event("shop/sync", "get pods shop web"), event("ops/other", "create events ops")]))
        .run("access - -o json --audit-log @log", &objects)
        .json();
    let reasons =
        ["unbound-role", "missing-role", "missing-account", "needless-token", "unused-binding", "unused-rights"];
    assert_eq!(column(&found["unused"], "reason"), reasons);
    assert_eq!(found["unused"][5]["rules"], json!([{"apiGroups": [""], "resources": ["pods"], "verbs": ["delete"]}]));
}

#[test]
fn against_an_earlier_snapshot_only_changes_are_shown() {
    let (files, same) = (Files::new(), binding("shop", "edit", "ann"));
    files.objects("old", &[same.clone(), binding("shop", "view", "bob"), binding("shop", "edit", "eve")]);
    let found = files.run("access - -o json --against @old", &[same, binding("", "cluster-admin", "bob")]).json();
    assert_eq!(column(&found["subjects"], "name"), ["bob", "eve"]);
    assert_eq!(column(&found["subjects"], "change"), ["changed", "removed"]);
    assert_eq!(
        (&found["subjects"][0]["gained"][0], &found["subjects"][1]["lost"][0]),
        (&json!("cluster-admin"), &json!("read-secrets in shop"))
    );
}

#[test]
fn names_stay_text_in_a_spreadsheet_and_a_terminal() {
    let objects = ["=cmd|'x'!A1", "007", "a,\"b\"\n\u{1b}[2J"].map(|name| binding("", "cluster-admin", name));
    let table = Files::new().run("access - -o csv", &objects).expect_success();
    let mut names: Vec<_> =
        csv::Reader::from_reader(table.as_bytes()).records().map(|row| row.unwrap()[3].to_owned()).collect();
    names.dedup();
    assert_eq!(names, ["'007", "'=cmd|'x'!A1", r#"a,"b"\n\u{1b}[2J"#, ""]);
    assert!(!Files::new().run("access - -v", &objects).expect_success().contains('\u{1b}'));
}

#[test]
fn a_dangerous_right_for_everyone_is_an_error_and_a_harmless_one_is_not() {
    let severities = |subject, rule| {
        let found = report("", &grant("shop", subject, &[rule]));
        let is_told = rule_names(&found).contains(&"dangerous-for-everyone");
        is_told.then(|| text(&found["findings"][0]["severity"]).to_owned())
    };
    for subject in ["system:anonymous", "@system:authenticated", "@system:serviceaccounts"] {
        assert_eq!(severities(subject, "list secrets").as_deref(), Some("error"));
        assert_eq!((severities(subject, "get configmaps"), severities(subject, "get nodes/proxy")), (None, None));
    }
    assert_eq!(severities("@system:authenticated", "get secrets ca").as_deref(), Some("warning"));
    assert_eq!(severities("@system:serviceaccounts:shop", "list secrets"), None);
}

#[test]
fn a_patch_that_answers_with_a_secret_or_changes_a_pod_is_a_risk() {
    for (rule, risk) in [
        ("patch secrets", "read-secrets"),
        ("patch pods", "exec"),
        ("patch namespaces/status", "change-admission"),
        ("create validatingpolicies.policies.kyverno.io", "change-admission"),
        ("update assign.mutations.gatekeeper.sh", "change-admission"),
    ] {
        let found = review("", &grant("", "ann", &[rule]));
        assert!(column(&found["subjects"][0]["risks"], "risk").contains(&risk), "{rule}: {found}");
    }
}
