use clearance_testkit::test;
use serde_json::{Value, json};

use super::*;
use crate::{deployment, namespace, verdict};

fn scc(fields: Value) -> Value {
    let base = json!({"apiVersion": "security.openshift.io/v1", "kind": "SecurityContextConstraints", "metadata": {"name": "own"},
        "allowHostPID": true, "runAsUser": {"type": "RunAsAny"}, "seLinuxContext": {"type": "RunAsAny"},
        "fsGroup": {"type": "RunAsAny"}, "supplementalGroups": {"type": "RunAsAny"}, "volumes": ["*"]});
    with(base, fields)
}

/// `objects` after every action of the plan.
fn carried_out(plan: &Value, mut objects: Vec<Value>) -> Vec<Value> {
    for action in list(&plan["steps"]).iter().flat_map(|step| list(&step["actions"])) {
        let target = &action["target"];
        let old = objects.iter().position(|one| {
            (&one["kind"], &one["metadata"]["name"]) == (&target["kind"], &target["name"])
                && one["metadata"]["namespace"].as_str().unwrap_or_default() == target["namespace"]
        });
        let old = old.map(|position| objects.remove(position));
        objects.extend(match text(&action["action"]) {
            "apply" => Some(action["object"].clone()),
            "patch" => Some(with(old.unwrap(), action["patch"].clone())),
            _ => None,
        });
    }
    objects
}

#[test]
fn a_listed_account_gets_a_role_first_and_keeps_its_scc() {
    let users = json!(["system:serviceaccount:shop:default", "system:serviceaccount:openshift-logging:agent"]);
    let objects = vec![deployment(json!({"hostPID": true})), scc(json!({"users": users}))];
    let plan = migrate("grants --platform openshift", &objects);
    assert_breaks(&plan, &[]);
    assert_eq!(step_names(&plan), ["grant", "empty-lists"]);
    assert_eq!(
        plan["grants"],
        json!([{"namespace": "shop", "scc": "own", "subjects": ["ServiceAccount shop/default"]}])
    );
    assert_eq!(actions(&plan, "empty-lists")[0]["patch"], json!({"users": [users[1]]}));

    let after = carried_out(&plan, objects);
    assert_eq!(verdict("--platform openshift", &after)["scc"]["policy"], "own");
    assert_eq!(migrate("grants --platform openshift", &after)["steps"], json!([]));
}

#[test]
fn what_everyone_had_goes_to_the_accounts_that_use_it() {
    let everyone = json!([{"kind": "Group", "name": "system:authenticated"}]);
    let objects = vec![
        deployment(json!({"serviceAccountName": "web", "hostNetwork": true})),
        named(deployment(json!({})), "plain"),
        cluster_binding("all", "system:openshift:scc:hostnetwork-v2", everyone.clone()),
        cluster_binding("system:openshift:scc:restricted-v2", "system:openshift:scc:restricted-v2", everyone),
    ];
    let plan = migrate("grants", &objects);
    assert_breaks(&plan, &[]);
    assert_eq!(
        plan["grants"],
        json!([{"namespace": "shop", "scc": "hostnetwork-v2", "subjects": ["ServiceAccount shop/web"]}])
    );
    let [removal] = actions(&plan, "remove-bindings") else { panic!("{plan}") };
    assert_eq!([&removal["action"], &removal["target"]["name"]], ["delete", "all"]);
    assert_eq!(verdict("--platform openshift", &carried_out(&plan, objects))["scc"]["policy"], "hostnetwork-v2");
}

#[test]
fn a_person_keeps_an_scc_where_they_create_pods() {
    let editor = with(
        cluster_binding("edit", "edit", json!([{"kind": "User", "name": "ana"}])),
        json!({"kind": "RoleBinding", "metadata": {"namespace": "shop"}}),
    );
    let taken =
        json!({"apiVersion": RBAC, "kind": "Role", "metadata": {"name": "scc-own", "namespace": "shop"}, "rules": []});
    let plan = migrate("grants", &[scc(json!({"users": ["ana", "bo"]})), editor, taken]);
    let targets = actions(&plan, "grant")
        .iter()
        .map(|one| ["kind", "namespace", "name"].map(|key| text(&one["target"][key])).join(" "));
    let expected =
        ["ClusterRole  scc-own", "ClusterRoleBinding  scc-own", "Role shop scc-own.2", "RoleBinding shop scc-own.2"];
    assert_eq!(targets.collect::<Vec<_>>(), expected);
    assert_eq!([&plan["grants"][0]["subjects"][0], &plan["grants"][1]["subjects"][0]], ["User bo", "User ana"]);
}

#[test]
fn a_workload_whose_scc_depends_on_its_namespace_is_unknown() {
    let mut objects = vec![
        deployment(json!({"securityContext": {"runAsUser": 1_000_700_000}})),
        scc(json!({"groups": ["system:authenticated"]})),
    ];
    assert_breaks(&migrate("grants", &objects), &["empty-lists unknown Deployment shop/web: it may use other SCCs"]);
    let range = "1000600000/10000";
    objects.push(namespace(json!({"annotations": {"openshift.io/sa.scc.uid-range": range,
        "openshift.io/sa.scc.supplemental-groups": range, "openshift.io/sa.scc.mcs": "s0:c26,c5"}})));
    let plan = migrate("grants", &objects);
    assert_breaks(&plan, &[]);
    assert_eq!(plan["workloads"][0]["after"], "own");
}
