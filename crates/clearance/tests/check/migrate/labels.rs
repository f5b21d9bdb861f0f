use clearance_testkit::test;
use serde_json::{Value, json};

use super::*;
use crate::{deployment, namespace, pod};

fn labelled(level: &str) -> Value {
    namespace(json!({"labels": {"pod-security.kubernetes.io/enforce": level}}))
}

#[test]
fn the_plan_warns_before_it_enforces_and_is_empty_once_carried_out() {
    let mut shop = namespace(json!({}));
    let plan = migrate("labels", &[shop.clone(), deployment(json!({}))]);
    assert_eq!(step_names(&plan), ["warn-and-audit", "enforce"]);
    let standing = &plan["namespaces"][0];
    assert_eq!(
        [&standing["current"], &standing["recommended"], &standing["next"]["level"]],
        ["privileged", "baseline", "restricted"]
    );
    assert_eq!(standing["next"]["blockers"][0]["name"], "web");
    for step in step_names(&plan) {
        shop = with(shop, actions(&plan, step)[0]["patch"].clone());
    }
    assert_eq!(shop["metadata"]["labels"]["pod-security.kubernetes.io/enforce"], "baseline");
    assert_eq!(migrate("labels", &[shop, deployment(json!({}))])["steps"], json!([]));
}

#[test]
fn a_workload_without_pods_counts_though_a_dry_run_misses_it() {
    let idle = with(deployment(json!({"hostPID": true})), json!({"spec": {"replicas": 0}}));
    let plan = migrate("labels --level baseline", std::slice::from_ref(&idle));
    let standing = &plan["namespaces"][0];
    assert_eq!((&standing["warnings"], &standing["next"]["blockers"]), (&json!([]), &json!([])));
    assert_eq!(standing["next"]["dormant"][0]["name"], "web");
    assert_breaks(&plan, &["enforce certain Deployment shop/web: `baseline:latest` would refuse it: host namespaces"]);

    let owner = json!([{"kind": "Deployment", "name": "web", "controller": true}]);
    let old = with(idle, json!({"kind": "ReplicaSet", "metadata": {"ownerReferences": owner}}));
    assert_eq!(migrate("labels", &[old, deployment(json!({}))])["namespaces"][0]["recommended"], "baseline");
}

#[test]
fn the_dry_run_has_no_cap_on_pods() {
    let pods: Vec<_> = (0..3100).rev().map(|at| named(pod(json!({"hostPID": true})), &format!("p{at:04}"))).collect();
    let heading = r#"existing pods in namespace "shop" violate the new PodSecurity enforce level "baseline:v1.30""#;
    let warnings = &migrate("labels --level baseline:v1.30", &pods)["namespaces"][0]["warnings"];
    assert_eq!(*warnings, json!([heading, "p0000 (and 3099 other pods): host namespaces"]));
}

#[test]
fn no_level_is_lowered_and_an_exempt_namespace_is_left_alone() {
    let plan = migrate("labels --level baseline", &[labelled("restricted"), pod(json!({"hostPID": true}))]);
    assert_eq!((&plan["steps"], &plan["namespaces"][0]["warnings"]), (&json!([]), &json!([])));

    let configuration = json!({"apiVersion": "pod-security.admission.config.k8s.io/v1",
        "kind": "PodSecurityConfiguration", "exemptions": {"namespaces": ["shop"]}});
    let plan = migrate("labels --level baseline", &[configuration, pod(json!({"hostPID": true}))]);
    let ignored =
        r#"namespace "shop" is exempt from Pod Security, and the policy (enforce=baseline:latest) will be ignored"#;
    let warning = text(&plan["namespaces"][0]["warnings"][0]);
    assert_eq!((&plan["steps"], warning), (&json!([]), ignored));
}

#[cfg(unix)]
#[test]
fn a_name_stays_one_argument_in_a_script_and_no_other_file_is_replaced() {
    let (folder, name) = (tempfile::tempdir().unwrap(), "-a b'\"$(touch owned)\n../x");
    let out = folder.path().to_str().unwrap();
    let run = |name: &str| {
        clearance(&["migrate", "labels", "-", "--out", out], &named(namespace(json!({})), name).to_string())
    };
    assert_eq!([run(name).status, run(name).status, run("other").status], [0, 0, 2]);
    let script = r#"kubectl() { for last; do :; done; printf %s "$last"; }; . ./02-enforce.sh"#;
    let printed = std::process::Command::new("sh").args(["-c", script]).current_dir(out).output().unwrap().stdout;
    assert_eq!(String::from_utf8(printed).unwrap(), name);
}

#[test]
fn synchronisation_is_turned_off_where_it_would_replace_the_labels() {
    let turns_it_off = |release: &str| {
        let plan = migrate(&format!("labels --openshift-version {release}"), &[crate::deployment(json!({}))]);
        plan["steps"].to_string().contains(r#"podSecurityLabelSync":"false""#)
    };
    assert_eq!(["4.13", "4.14"].map(turns_it_off), [true, false]);
}

#[test]
fn a_deployment_stands_for_its_pods_without_the_replica_set_between() {
    let fields = || json!({"hostPID": true});
    let owner = json!({"kind": "ReplicaSet", "name": "web-7d4b9", "controller": true});
    let replica = with(crate::pod(fields()), json!({"metadata": {"name": "web-7d4b9-x", "ownerReferences": [owner]}}));
    let plan = migrate("labels", &[crate::deployment(fields()), replica]);
    let blockers: Vec<_> = list(&plan["namespaces"][0]["next"]["blockers"]).iter().map(|one| &one["kind"]).collect();
    assert_eq!(blockers, ["Deployment"]);
}

#[test]
fn the_plan_says_what_openshift_4_23_will_refuse() {
    let unsynchronised =
        crate::namespace(json!({"labels": {"security.openshift.io/scc.podSecurityLabelSync": "false"}}));
    let grant = json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "root", "namespace": "shop"},
        "roleRef": {"kind": "ClusterRole", "name": "system:openshift:scc:anyuid"},
        "subjects": [{"kind": "ServiceAccount", "name": "default"}],
    });
    let objects = crate::stream(&[unsynchronised, grant, crate::pod(json!({}))]);
    let said = crate::clearance(&["migrate", "labels", "-", "--platform", "openshift"], &objects).stdout;
    assert!(said.contains("by default: `restricted` in `shop` refuses Pod `web`"), "{said}");
    assert!(said.contains("namespace shop pod-security.kubernetes.io/enforce=baseline"), "{said}");
}
