use clearance_testkit::test;
use serde_json::{Value, json};

use super::*;
use crate::{deployment, pod};

fn as_user_1000() -> Vec<Value> {
    policy("apps", json!({"runAsUser": {"rule": "MustRunAs", "ranges": [{"min": 1000, "max": 1999}]}}))
}

fn plan(flags: &str, facts: Vec<Value>, workloads: &[Value]) -> Value {
    migrate(format!("psp {flags}").trim(), &[&facts, workloads].concat())
}

#[test]
fn what_a_policy_fills_in_is_written_down_before_the_plugin_goes() {
    let plan = plan("", as_user_1000(), &[deployment(json!({})), named(pod(json!({})), "once")]);
    assert_breaks(&plan, &[]);
    assert_eq!(plan["workloads"][0]["psp"], "apps");
    assert_eq!(plan["workloads"][0]["mutations"], json!({"spec.containers[0].securityContext.runAsUser": 1000}));
    let [controller, bare] = actions(&plan, "write-defaults") else { panic!("{plan}") };
    let container = json!({"name": "web", "securityContext": {"runAsUser": 1000}});
    assert_eq!(controller["patch"], json!({"spec": {"template": {"spec": {"containers": [container]}}}}));
    assert_eq!(bare["action"], "manual");
    let steps = "write-defaults non-mutating-policies warn-and-audit enforce admission-configuration disable-plugin \
                 delete-policies upgrade upgrade-for-policies admission-policies";
    assert_eq!(step_names(&plan).join(" "), steps);
}

#[test]
fn a_level_that_is_too_strict_is_listed() {
    let plan = plan("--level restricted", as_user_1000(), &[deployment(json!({}))]);
    assert_breaks(&plan, &["enforce certain Deployment shop/web: `restricted:latest` would refuse it"]);
}

#[test]
fn a_workload_that_is_refused_today_is_listed_and_lowers_no_level() {
    let plan = plan("", as_user_1000(), &[deployment(json!({})), named(deployment(json!({"hostPID": true})), "spy")]);
    assert_eq!(plan["namespaces"], json!([{"name": "shop", "level": "baseline:v1.24"}]));
    assert_breaks(&plan, &["disable-plugin unknown Deployment shop/spy: no policy in the input is known to admit it"]);
}

#[test]
fn a_running_pod_whose_template_is_not_in_the_input_is_unknown() {
    let running = |owner: &str, name: &str| {
        let metadata = json!({"name": name, "uid": name, "annotations": {"kubernetes.io/psp": "apps"},
            "ownerReferences": [{"kind": owner, "name": "web", "controller": true}]});
        with(pod(json!({"securityContext": {"runAsUser": 1000}})), json!({"metadata": metadata}))
    };
    let daemons = with(deployment(json!({})), json!({"kind": "DaemonSet"}));
    let plan = plan("", as_user_1000(), &[daemons, running("DaemonSet", "web-1"), running("Database", "db-1")]);
    assert_breaks(&plan, &["disable-plugin unknown Pod shop/db-1: Database `web` is not in the input"]);
    assert_eq!(actions(&plan, "write-defaults").len(), 1);
}

#[test]
fn an_edit_that_moves_a_pod_to_another_policy_is_caught() {
    // `a` refuses the pod until it names a profile, and then comes first.
    let seccomp = |policy: Vec<Value>, annotations: Value| {
        [&[with(policy[0].clone(), json!({"metadata": {"annotations": annotations}}))], &policy[1..]].concat()
    };
    let [allowed, default] =
        ["allowedProfileNames", "defaultProfileName"].map(|key| format!("seccomp.security.alpha.kubernetes.io/{key}"));
    let first = seccomp(policy("a", json!({"readOnlyRootFilesystem": true})), json!({&allowed: "runtime/default"}));
    let second = seccomp(policy("b", json!({})), json!({&allowed: "*", &default: "runtime/default"}));
    let found = breaks(&plan("", [first, second].concat(), &[deployment(json!({}))]));
    let change = "write-defaults certain Deployment shop/web: its security context would change: \
                  spec.containers[0].securityContext.readOnlyRootFilesystem from unset to true";
    assert_eq!(found[0], change);
}

#[test]
fn the_plan_starts_where_the_cluster_stands() {
    let old = plan("--kube-version 1.21", as_user_1000(), &[deployment(json!({}))]);
    assert_eq!(step_names(&old)[0], "upgrade-for-pod-security");

    let written = deployment(json!({"securityContext": {"runAsUser": 1000}}));
    let without_plugin = plan("", as_user_1000(), &[kubeadm("v1.24.3", json!({})), written]);
    assert_breaks(&without_plugin, &[]);
    let steps = step_names(&without_plugin);
    assert!(steps.contains(&"delete-policies") && !steps.contains(&"disable-plugin"), "{steps:?}");

    assert_eq!(plan("", Vec::new(), &[deployment(json!({}))])["steps"], json!([]));
}

#[test]
fn a_policy_that_no_expression_can_hold_is_listed_before_anything_is_deleted() {
    let paths: Value = (0..3000).map(|number| json!({"pathPrefix": format!("/srv/{number}")})).collect();
    let plan = plan("", policy("paths", json!({"allowedHostPaths": paths})), &[]);
    assert_breaks(&plan, &["admission-policies unknown policy former-psps: it has no room for `paths`"]);
}

#[test]
fn a_copy_of_a_policy_with_the_longest_name_has_a_valid_one() {
    let plan = plan("", policy(&"a".repeat(253), json!({"readOnlyRootFilesystem": true})), &[]);
    assert_eq!(text(&actions(&plan, "non-mutating-policies")[0]["target"]["name"]).len(), 253);
}
