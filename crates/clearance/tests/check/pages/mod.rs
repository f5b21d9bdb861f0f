//! Both pages, in a real browser.
#![cfg(unix)]

mod access;
mod check;
mod navigation;
mod printing;

use std::{fs, os::unix::fs::MetadataExt, process::Command};

use serde_json::{Value, json};

use crate::{clearance, namespace, pod, stream, support::plans::cluster_binding};

const HOSTILE: &str = "</script><img src=x onerror=\"document.title='owned'\"><!--";
const QUIET: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --virtual-time-budget=5000 --dump-dom";

/// What each visit may use, and how it hands over what it has seen.
const HELPERS: &str = "
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((one) => one.textContent);
const named = (selector, text) => all(selector).find((one) => one.textContent.includes(text));
const go = (act) => new Promise((done) => { addEventListener('hashchange', done, {once: true}); act(); });
const follow = (link) => go(() => link.click());
const toPaper = () => dispatchEvent(new Event('beforeprint'));
const isInSight = (one) => one.getBoundingClientRect().top >= 0 && one.getBoundingClientRect().bottom <= innerHeight;
const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
const overflows = () => document.documentElement.scrollWidth > innerWidth;
const background = (scheme) => { document.documentElement.style.colorScheme = scheme; return getComputedStyle(document.body).backgroundColor; };
const seen = {};
";

/// The page of `command` on OpenShift, seen in a narrow window.
fn browse(command: &str, objects: &[Value], address: &str, visit: &str) -> Value {
    open(&page_of(&[command, "--platform=openshift"], objects), 500, address, visit)
}

fn page_of(arguments: &[&str], objects: &[Value]) -> String {
    clearance(&[arguments, &["-", "-ohtml"]].concat(), &stream(objects)).stdout
}

/// Opens `page` at `address`, runs `visit` in it, and returns what that has put into `seen`.
fn open(page: &str, width: u32, address: &str, visit: &str) -> Value {
    let report = "seen.harmed = all('img').length + performance.getEntriesByType('resource').length;
        document.title = encodeURIComponent(JSON.stringify(seen));";
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("page.html"), format!("{page}<script type=module>{HELPERS}{visit}{report}</script>"))
        .unwrap();
    let mut browser = Command::new(clearance_testkit::installed("chromium"));
    browser.args(QUIET.split(' ')).arg(format!("--user-data-dir={}/profile", folder.path().display()));
    browser.arg(format!("--window-size={width},900"));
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

/// An OpenShift group of this many users, bound to cluster-admin.
fn administrators(count: usize) -> [Value; 2] {
    let users: Vec<_> = (0..count).map(|index| format!("admin-{index}")).collect();
    [
        json!({"apiVersion": "user.openshift.io/v1", "kind": "Group", "metadata": {"name": "ops"}, "users": users}),
        cluster_binding("ops", "cluster-admin", json!([{"kind": "Group", "name": "ops"}])),
    ]
}
