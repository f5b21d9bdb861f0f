//! Both pages, in a real browser.
#![cfg(unix)]

use std::{fs, os::unix::fs::MetadataExt, process::Command};

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{clearance, namespace, pod, stream, support::plans::cluster_binding};

const HOSTILE: &str = "</script><img src=x onerror=\"document.title='owned'\"><!--";
const QUIET: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --virtual-time-budget=5000 --window-size=500,900 --dump-dom";

/// What each visit may use, and how it hands over what it has seen.
const HELPERS: &str = "
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((one) => one.textContent);
const named = (selector, text) => all(selector).find((one) => one.textContent.includes(text));
const follow = (link) => new Promise((done) => { addEventListener('hashchange', done, {once: true}); link.click(); });
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
const overflows = () => document.documentElement.scrollWidth > innerWidth;
const background = (scheme) => { document.documentElement.style.colorScheme = scheme; return getComputedStyle(document.body).backgroundColor; };
const seen = {};
";

/// Opens the page of `command` at `address`, runs `visit` in it, and returns what that has put into `seen`.
fn browse(command: &str, objects: &[Value], address: &str, visit: &str) -> Value {
    let page = clearance(&[command, "-", "--platform=openshift", "-ohtml"], &stream(objects)).stdout;
    let report = "seen.harmed = all('img').length + performance.getEntriesByType('resource').length;
        document.title = encodeURIComponent(JSON.stringify(seen));";
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("page.html"), format!("{page}<script type=module>{HELPERS}{visit}{report}</script>"))
        .unwrap();
    let mut browser = Command::new(clearance_testkit::installed("chromium"));
    browser.args(QUIET.split(' ')).arg(format!("--user-data-dir={}/profile", folder.path().display()));
    // Chromium does not start its sandbox as root.
    browser.args((folder.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    let document =
        browser.arg(format!("file://{}/page.html#{address}", folder.path().display())).output().unwrap().stdout;
    let document = String::from_utf8(document).unwrap();
    let title = document.split_once("<title>").unwrap().1.split_once('<').unwrap().0;
    let mut seen: Value = serde_json::from_slice(&percent_encoding::percent_decode_str(title).collect::<Vec<_>>())
        .expect("the visit ends");
    assert_eq!(seen.as_object_mut().unwrap().remove("harmed"), Some(json!(0)));
    seen
}

fn pods() -> Vec<Value> {
    let named = |name: String, fields| {
        let mut pod = pod(fields);
        pod["metadata"]["name"] = name.into();
        pod
    };
    let refused = (0..500)
        .map(|index| format!("pod-{index}"))
        .chain([HOSTILE.into()])
        .map(|name| named(name, json!({"hostPID": true})));
    refused.chain([named("fine".into(), json!({})), namespace(json!({}))]).collect()
}

#[test]
fn in_a_browser_the_overview_of_check_leads_to_a_workload_s_gates_and_lines() {
    let visit = "
        seen.tiles = texts('.tile');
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
        dispatchEvent(new Event('beforeprint'));
        seen.printed = texts('h2');";
    let expected = json!({
        "tiles": ["1admitted", "0unknown", "0will not start", "501refused"], "hasTwoSchemes": true, "rows": ["501 of 502", 50],
        "address": "#workloads=&verdict=refused&sort=-Workload&open=shop%2FPod%2Fpod-98", "failed": ["✕SCC"],
        "hasLineAndCure": true, "overflows": false,
        "printed": ["Overview", "Findings", "Workloads", "Namespaces", "SCC holders"],
    });
    assert_eq!(browse("check", &pods(), "", visit), expected);
}

#[test]
fn in_a_browser_the_address_filters_and_groups_findings_and_a_hostile_name_stays_text() {
    let visit = "seen.rows = texts('summary b'); press('/'); seen.filter = document.activeElement.value;";
    let seen = browse("check", &pods(), "findings=onerror&by=workload", visit);
    assert_eq!(seen, json!({"rows": [format!("Pod/{HOSTILE}")], "filter": "onerror"}));
}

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
