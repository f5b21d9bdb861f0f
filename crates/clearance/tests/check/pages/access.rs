//! What the page of `access` says.

use clearance_testkit::test;
use serde_json::json;

use super::{HOSTILE, administrators, browse};
use crate::{pod, support::plans::cluster_binding};

#[test]
fn in_a_browser_the_page_of_access_draws_the_paths_to_cluster_admin() {
    let mut editors = cluster_binding("editors", "edit", json!([{"kind": "User", "name": HOSTILE}]));
    (editors["kind"], editors["metadata"]["namespace"]) = ("RoleBinding".into(), "ci".into());
    let deployer = cluster_binding(
        "ci",
        "cluster-admin",
        json!([{"kind": "ServiceAccount", "namespace": "ci", "name": "runner"}]),
    );
    let visit = "
        seen.tree = texts('.tree b');
        seen.overflows = overflows();
        await follow(named('.tree a', 'onerror'));
        seen.way = texts('.flow b');
        seen.count = texts('output')[0];";
    let (user, account) = (format!("User {HOSTILE}"), "ServiceAccount ci/runner");
    let expected = json!({"tree": ["cluster-admin", account, user], "overflows": false, "way": [user, account, "cluster-admin"], "count": "1 of 2"});
    assert_eq!(browse("access", &[editors, deployer], "", visit), expected);
}

#[test]
fn the_tree_has_those_who_are_cluster_admin_through_a_group() {
    let accounts =
        cluster_binding("all", "cluster-admin", json!([{"kind": "Group", "name": "system:serviceaccounts:shop"}]));
    let objects = [&administrators(1)[..], &[accounts, pod(json!({"serviceAccountName": "web"}))]].concat();
    let visit = "
        seen.members = texts('.tree ul ul b').sort();
        await follow(named('.tree a', 'shop/web'));
        seen.way = texts('.flow b');";
    let account = "ServiceAccount shop/web";
    let expected = json!({"members": [account, "User admin-0"], "way": [account, "Group system:serviceaccounts:shop", "cluster-admin"]});
    assert_eq!(browse("access", &objects, "", visit), expected);
}

#[test]
fn the_overview_says_how_many_namespaces_it_leaves_out() {
    let editors = (0..13).map(|index| {
        let mut binding = cluster_binding("editors", "edit", json!([{"kind": "User", "name": "ann"}]));
        (binding["kind"], binding["metadata"]["namespace"]) = ("RoleBinding".into(), format!("team-{index}").into());
        binding
    });
    let visit = "seen.rows = all('.matrix tr').length - 1; seen.rest = texts('.card > a.faint');";
    let expected = json!({"rows": 10, "rest": ["and 3 more namespaces"]});
    assert_eq!(browse("access", &editors.collect::<Vec<_>>(), "", visit), expected);
}
