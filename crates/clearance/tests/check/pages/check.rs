//! What the page of `check` says.

use std::{fs, process::Command};

use clearance_testkit::test;
use serde_json::{Value, json};

use super::{HOSTILE, browse, open, page_of, pods};
use crate::{clearance, deployment, namespace, pod, stream};

#[test]
fn in_a_browser_the_overview_of_check_leads_to_a_workload_s_gates_and_lines() {
    let visit = "
        seen.tiles = texts('.card:first-child .tile');
        seen.hasTwoSchemes = background('light') !== background('dark');
        await follow(named('.tile', 'refused'));
        seen.rows = [texts('output')[0], all('summary').length];
        named('.head button', 'Workload').click();
        named('.head button', 'Workload').click();
        press('j');
        press('j');
        document.activeElement.click();
        seen.address = location.hash;
        seen.failed = texts('.node.bad b');
        seen.hasLineAndCure = texts('mark').some((text) => text.includes('hostPID')) && all('.cure').length > 0;
        seen.overflows = overflows();
        await follow(all('nav a')[0]);
        toPaper();
        seen.printed = texts('h2');";
    let expected = json!({
        "tiles": ["1admitted", "0unknown", "0will not start", "501refused"], "hasTwoSchemes": true, "rows": ["501 of 502", 50],
        "address": "#workloads=&verdict=refused&sort=-Workload&open=shop%2FPod%2Fpod-98", "failed": ["✕SCC"],
        "hasLineAndCure": true, "overflows": false,
        "printed": ["Overview", "Findings", "Workloads", "Namespaces", "Refused objects", "SCC holders"],
    });
    assert_eq!(browse("check", &pods(), "", visit), expected);
}

#[test]
fn in_a_browser_the_address_filters_and_groups_findings_and_a_hostile_name_stays_text() {
    let visit = "seen.rows = texts('summary b'); press('/'); seen.filter = document.activeElement.value;";
    let seen = browse("check", &pods(), "findings=onerror&by=workload", visit);
    assert_eq!(seen, json!({"rows": [format!("Pod/{HOSTILE}")], "filter": "onerror"}));
}

/// The cells of each row of a table that does not unfold.
const ROWS: &str = "seen.rows = all('.paged > .row').map((row) => [...row.children].map((cell) => cell.textContent));";

fn enforcing(name: &str, level: &str) -> Value {
    let mut namespace = namespace(json!({"labels": {"pod-security.kubernetes.io/enforce": level}}));
    namespace["metadata"]["name"] = name.into();
    namespace
}

fn resource(api_version: &str, kind: &str, namespace: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "main", "namespace": namespace}, "spec": spec})
}

#[test]
fn could_enforce_is_what_migrate_labels_says_of_facts_and_of_empty_namespaces() {
    let folder = tempfile::tempdir().unwrap();
    let facts = folder.path().join("facts.json");
    fs::write(&facts, stream(&[deployment(json!({"hostPID": true}))])).unwrap();
    let with = format!("--with={}", facts.display());
    let objects = [enforcing("shop", "privileged"), enforcing("vacant", "baseline"), pod(json!({}))];
    let visit = format!("{ROWS} seen.rows = seen.rows.map((cells) => cells.slice(0, 3));");
    let seen = open(&page_of(&["check", &with], &objects), 1200, "namespaces", &visit);
    assert_eq!(seen["rows"], json!([["shop", "privileged", "privileged"], ["vacant", "baseline", "restricted"]]));

    let plan = clearance(&["migrate", "labels", "-", &with], &stream(&objects)).stdout;
    let planned = plan.lines().skip_while(|line| !line.starts_with("NAMESPACE")).skip(1).take(2);
    let planned: Vec<Vec<_>> = planned.map(|line| line.split_whitespace().take(3).collect()).collect();
    assert_eq!(seen["rows"], json!(planned));
}

#[test]
fn a_namespace_that_migrate_labels_leaves_alone_is_not_counted_as_one_that_could_be_stricter() {
    let objects = [enforcing("kube-system", "privileged"), enforcing("shop", "privileged")];
    let visit = "
        seen.stricter = texts('.matrix a.open');
        await follow(named('.card > a', '1 left alone'));
        seen.alone = texts('.paged .row > :first-child, .paged .faint');";
    let expected = json!({"stricter": ["1"], "alone": ["kube-system", "left alone: it belongs to the platform"]});
    assert_eq!(open(&page_of(&["check"], &objects), 1200, "", visit), expected);
}

#[test]
fn what_is_not_judged_is_listed_and_marks_the_namespace_that_it_deploys_into() {
    let source = json!({"repoURL": "https://charts.example", "chart": "web", "targetRevision": "1.0.0"});
    let application = json!({"source": source, "destination": {"namespace": "web"}});
    let objects = [
        enforcing("shop", "baseline"),
        enforcing("vacant", "baseline"),
        resource("rabbitmq.com/v1beta1", "RabbitmqCluster", "shop", json!({})),
        resource("argoproj.io/v1alpha1", "Application", "argocd", application),
    ];
    let visit = format!(
        "seen.tile = named('.tile', 'not judged').textContent;
        await follow(named('.caveat a', '2 namespaces'));
        {ROWS}
        seen.marked = seen.rows.map((cells) => [cells[0], cells[2]]);
        await follow(named('a.chip', 'not judged'));
        {ROWS}
        seen.rows = seen.rows.map((cells) => cells.slice(0, 3));"
    );
    let expected = json!({
        "tile": "2not judged, or only in part", "marked": [["shop", "restricted1 not judged"], ["web", "unknown1 not judged"]],
        "rows": [["RabbitmqCluster/main", "shop", "its operator makes the pods"]],
    });
    assert_eq!(open(&page_of(&["check"], &objects), 1200, "", &visit), expected);
}

#[test]
fn a_command_in_a_cure_is_a_block_whose_button_copies_it_or_else_selects_it() {
    let visit = "
        const button = all('.command button')[0];
        const push = () => { button.click(); return new Promise((done) => setTimeout(done)); };
        button.focus();
        seen.takesKeyboard = document.activeElement === button;
        seen.isInProse = texts('.cure p').join().includes('oc adm');
        navigator.clipboard.writeText = async (text) => { seen.copied = text; };
        await push();
        seen.label = button.textContent;
        navigator.clipboard.writeText = () => Promise.reject();
        await push();
        seen.selected = String(getSelection());";
    let command = "oc adm policy add-scc-to-user hostaccess -z default -n shop";
    let expected =
        json!({"takesKeyboard": true, "isInProse": false, "copied": command, "label": "Copied", "selected": command});
    assert_eq!(browse("check", &[deployment(json!({"hostPID": true}))], "workloads", visit), expected);
}

#[test]
fn a_replica_is_found_by_its_name_and_its_list_counts_as_its_tile_does() {
    let replica = |index| {
        let mut pod = pod(json!({"hostPID": true}));
        pod["metadata"]["name"] = format!("web-{index}x").into();
        pod["metadata"]["ownerReferences"] =
            json!([{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": true}]);
        pod
    };
    let objects: Vec<_> = (0..30).map(replica).chain([pod(json!({}))]).collect();
    let visit = "
        seen.tile = named('.tile', 'refused').textContent;
        await follow(named('.tile', 'refused'));
        seen.count = texts('output')[0];
        await go(() => { location.hash = 'workloads=web-27x'; });
        seen.found = [...texts('summary b'), texts('.pods p')[0]];
        await go(() => { location.hash = 'findings=web-27x&severity=error'; });
        seen.about = texts('.about')[0];";
    let name = "30 pods of ReplicaSet/web";
    let expected = json!({"tile": "30refused", "count": "30 of 31, in 1 row", "found": [name, "web-27x"], "about": format!("{name} in shop")});
    assert_eq!(browse("check", &objects, "", visit), expected);
}

#[test]
fn workloads_with_one_name_have_their_own_rows_addresses_and_gates() {
    let objects = [pod(json!({"hostPID": true})), pod(json!({"serviceAccountName": "other", "hostIPC": true}))];
    let visit = "
        seen.files = new Set(texts('summary .place')).size;
        for (const row of all('summary')) row.click();
        const account = (root) => [...root.querySelectorAll('.node')].find((one) => one.textContent.includes('Runs as')).lastChild.textContent;
        seen.accounts = all('.flow').map(account).sort();
        await follow(named('details', 'Runs asother').querySelector('.about a'));
        seen.opened = all('.flow').map(account);";
    let expected = json!({"files": 2, "accounts": ["default", "other"], "opened": ["other"]});
    assert_eq!(browse("check", &objects, "findings=&by=workload", visit), expected);
}

#[test]
fn each_pod_of_an_operator_has_its_gate_and_its_own_findings() {
    let pool =
        |name: &str, is_bad: bool| json!({"name": name, "template": {"spec": pod(json!({"hostPID": is_bad}))["spec"]}});
    let runner =
        resource("fleet.example/v1", "Runner", "shop", json!({"pools": [pool("bad", true), pool("good", false)]}));
    let visit = "
        await follow(named('.tile', 'made by an operator'));
        for (const row of all('summary')) row.click();
        seen.rows = all('details').map((one) => [one.querySelector('b').textContent, one.querySelector('.node b').lastChild.textContent, one.querySelectorAll('.finding.bad').length]);";
    let seen = open(&page_of(&["check"], &[enforcing("shop", "baseline"), runner]), 1200, "", visit);
    assert_eq!(seen["rows"], json!([["Runner/main (bad)", "Operator", 1], ["Runner/main (good)", "Operator", 0]]));
}

#[test]
fn a_change_shows_its_updates_its_refused_objects_and_what_it_removes() {
    clearance_testkit::installed("git");
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &str, arguments: &str| {
        let output = Command::new(program).args(arguments.split(' ')).current_dir(&folder).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let write = |objects: &[Value]| fs::write(folder.path().join("all.json"), stream(objects)).unwrap();
    write(&[deployment(json!({})), pod(json!({}))]);
    for arguments in ["init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm first"] {
        run("git", arguments);
    }
    write(&[
        deployment(json!({"hostPID": true})),
        resource("v1", "Service", "shop", json!({"ports": [{"port": 70000}]})),
    ]);
    let visit = format!(
        "await follow(named('.tile', 'an update'));
        seen.updated = [texts('summary b')[0], texts('.node b')[0]];
        for (const [view, cells] of [['refused', 3], ['removed', 2]]) {{
            await follow(all('nav a').find((tab) => tab.hash.startsWith('#' + view)));
            {ROWS}
            seen[view] = seen.rows.map((row) => row.slice(0, cells));
        }}
        delete seen.rows;"
    );
    let expected = json!({
        "updated": ["Deployment/web", "✓Update"], "refused": [["Service/main", "shop", "create"]], "removed": [["Pod/web", "shop"]],
    });
    assert_eq!(open(&run(env!("CARGO_BIN_EXE_clearance"), "check --against HEAD -ohtml"), 1200, "", &visit), expected);
}
