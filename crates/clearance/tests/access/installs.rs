//! `can-apply`, from files.

use std::process::Command;

use clearance_testkit::{Run, conda_program, test};
use serde_json::{Value, json};

use crate::{
    objects::*,
    support::{
        deployment,
        plans::{list, text, with},
    },
};

/// `NAME: REASON` of each object that is not allowed. The grant must cure all of them.
fn refusals(flags: &str, facts: &[Value], install: &[Value]) -> Vec<String> {
    let (files, command) = (Files::new(), format!("can-apply - -n shop -o json --with @facts {flags}"));
    let run = files.objects("facts", facts).run(&command, install);
    let report = run.json();
    let refused = list(&report["objects"]).iter().filter(|one| one["allowed"] != true);
    let refused: Vec<_> = refused.map(|one| format!("{}: {}", text(&one["name"]), text(&one["reason"]))).collect();
    assert_eq!((run.status, &report["remaining"]), (i32::from(!refused.is_empty()), &json!([])), "{report:#}");
    let again = files.objects("grant", list(&report["grant"])).run(&format!("{command} --with @grant"), install);
    assert_eq!((again.status, &again.json()["grant"]), (0, &json!([])), "{}", again.stdout);
    refused
}

fn map(name: &str, metadata: Value) -> Value {
    object("v1", "ConfigMap", "", name, json!({"metadata": metadata}))
}

#[test]
fn every_refusal_is_listed_and_the_install_grants_its_user_nothing() {
    let install = [
        binding("", "cluster-admin", "dev"),
        role("shop", "quotas", &["update resourcequotas"]),
        binding("shop", "Role/quotas", "shop/web"),
        deployment(json!({})),
    ];
    let refused = refusals("--as dev", &[binding("shop", "admin", "dev")], &install);
    assert!(refused[0].starts_with("cluster-admin-dev: lacks get, create on clusterrolebindings"), "{refused:?}");
    assert_eq!(
        refused[1..],
        [
            "quotas: it grants what the user does not hold: update on resourcequotas",
            "quotas-shop-web: Role quotas is refused, and binding a role that does not exist needs `bind`"
        ]
    );
}

#[test]
fn kubectl_keeps_the_order_and_the_others_sort() {
    let install = [binding("shop", "Role/pods", "shop/web"), role("shop", "pods", &["list pods"])];
    let with_installer =
        |name: &str| refusals(&format!("--as dev --installer {name}"), &[binding("shop", "admin", "dev")], &install);
    assert!(with_installer("kubectl")[0].contains("Role pods comes later"));
    assert!(with_installer("flux")[0].contains("Flux tries it before Role pods exists"));
    assert!(with_installer("helm").is_empty() && with_installer("argocd").is_empty());
}

#[test]
fn an_object_that_exists_takes_patch_and_a_new_one_create() {
    let facts =
        [grant("shop", "dev", &["get,create configmaps"]), vec![map("old", json!({"namespace": "shop"}))]].concat();
    let install = [map("old", json!({})), map("new", json!({}))];
    assert_eq!(refusals("--as dev", &facts, &install), ["old: lacks patch on configmaps, and it exists already"]);
}

#[test]
fn helm_needs_its_record_and_its_hooks_but_not_its_tests() {
    let hook = |name, event| map(name, json!({"annotations": {"helm.sh/hook": event}}));
    let install = [hook("before", "pre-install"), hook("probe", "test"), map("plain", json!({}))];
    let facts = grant("shop", "dev", &["get,create configmaps"]);
    assert_eq!(
        refusals("--as dev --installer helm3 --release-name web", &facts, &install),
        [
            "sh.helm.release.v1.web.v1: lacks list, create, update on secrets, where Helm records the release",
            "before: lacks delete on configmaps, for a hook"
        ]
    );
}

#[test]
fn a_grant_in_a_new_namespace_brings_that_namespace() {
    let install = [object("v1", "Namespace", "", "shop", json!({})), map("plain", json!({}))];
    assert_eq!(refusals("--as dev", &[binding("other", "admin", "dev")], &install).len(), 2);
}

#[test]
fn what_the_facts_cannot_decide_is_unknown() {
    let files = Files::new();
    let widget = object("example.com/v1", "Widget", "", "one", json!({}));
    files.objects("facts", &grant("shop", "dev", &["* widgets.example.com"]));
    let run = files.run("can-apply - -n shop --as dev --with @facts -o json", std::slice::from_ref(&widget));
    assert_eq!((run.status, &run.json()["allowed"]), (1, &Value::Null));
    let placed = with(widget, json!({"metadata": {"namespace": "shop"}}));
    assert_eq!(files.run("can-apply - --as dev --with @facts", &[placed]).status, 0);
}

#[test]
fn built_in_roles_follow_the_release() {
    let files = Files::new();
    files.objects("facts", &[binding("shop", "admin", "dev"), binding("", "sudoer", "ops")]);
    let may = |question: &str| files.run(&format!("can-i -q -n shop --with @facts {question}"), &[]).status == 0;
    for (question, yes, no) in [
        ("create routes --as dev", "--openshift-version 4.9", "--kube-version 1.33"),
        ("impersonate users system:admin --as ops", "--openshift-version 5.0", ""),
        ("get nodes --as ann --as-group system:cluster-readers", "--platform openshift", ""),
        ("get imagestreams/layers --as system:serviceaccount:shop:web", "--platform openshift", ""),
        (
            "create selfsubjectaccessreviews --as system:anonymous",
            "--openshift-version 4.15",
            "--openshift-version 4.16",
        ),
        ("list events.events.k8s.io --as dev", "--kube-version 1.35", "--kube-version 1.34"),
        ("list clustertrustbundles.certificates.k8s.io --as system:serviceaccount:a:b", "", "--kube-version 1.36"),
    ] {
        assert!(may(&format!("{question} {yes}")) && !may(&format!("{question} {no}")), "{question}");
    }
}

#[test]
fn a_controller_installs_as_its_named_account_and_is_unknown_without_its_bindings() {
    let (files, source) = (Files::new(), json!({"kind": "GitRepository", "name": "flux-system"}));
    let verdict = |account: Value, facts: &[Value]| {
        let spec = json!({"spec": {"path": "./app", "sourceRef": source, "serviceAccountName": account}});
        let owner = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "shop", "app", spec);
        files.put(".git/HEAD", "").put("sync.yaml", owner.to_string()).objects("facts", facts);
        files.put("app/map.yaml", map("plain", json!({"namespace": "shop"})).to_string());
        let mut command = Command::new(env!("CARGO_BIN_EXE_clearance"));
        command.env("PATH", conda_program("kustomize", "5.8.1", "kustomize").parent().unwrap());
        command.args("can-apply . --as dev --with facts -o json".split(' ')).current_dir(files.0.path());
        let report = Run::from(command.output().unwrap()).json();
        assert!(report["assumptions"].to_string().contains("hold the files on disk"), "{report}");
        list(&report["objects"]).iter().find(|one| one["name"] == "plain").unwrap()["allowed"].clone()
    };
    let [tenant, controller] = ["shop/tenant", "flux-system/kustomize-controller"];
    assert_eq!(verdict("tenant".into(), &[binding("shop", "edit", tenant)]), true);
    assert_eq!(verdict("tenant".into(), &[binding("", "cluster-admin", controller)]), false);
    assert_eq!(verdict(Value::Null, &[binding("", "cluster-admin", controller)]), true);
    assert_eq!(verdict(Value::Null, &[binding("other", "edit", controller)]), Value::Null);
}

#[test]
fn a_policy_with_parameters_takes_reading_them_and_a_grant_names_its_dangers() {
    let spec = json!({"spec": {"paramKind": {"apiVersion": "v1", "kind": "Secret"}}});
    let policy = object("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "", "limits", spec);
    let report = Files::new()
        .run("can-apply - --as dev -o json", &[policy, role("", "agent", &["create daemonsets.apps"])])
        .json();
    assert!(
        report["objects"][0]["reason"].as_str().unwrap().contains("lacks get on secrets, for the policy's parameters"),
        "{report}"
    );
    assert_eq!(report["dangers"][0], "become cluster-admin");
}
