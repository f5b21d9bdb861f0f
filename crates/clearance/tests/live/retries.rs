//! Answers that a real API server gives only under load, from a stand-in.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::{Path, PathBuf},
    sync::mpsc,
};

use clearance_testkit::{test, wait_until};
use serde_json::{Value, json};

use crate::{support::*, webhook::write_keys};

/// A kubeconfig in `folder` for a server that serves only `kind`, and answers each request for it with `answer`. The
/// status 0 closes the connection.
pub fn stand_in(
    folder: &Path,
    kind: &'static str,
    mut answer: impl FnMut(&str) -> (u16, Value) + Send + 'static,
) -> PathBuf {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = json!({
        "current-context": "test", "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
        "users": [{"name": "test", "user": {}}],
    });
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let (code, body) = match head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default() {
                "/version" => (200, json!({"gitVersion": "v1.34.3"})),
                "/apis" => (200, json!({"groups": []})),
                "/api/v1" => (
                    200,
                    json!({"resources": [{"name": kind.to_lowercase() + "s", "kind": kind, "namespaced": kind == "Pod"}]}),
                ),
                path => answer(path),
            };
            if code == 0 {
                continue;
            }
            let pause = if code == 429 { "Retry-After: 0\r\n" } else { "" };
            write!(stream, "HTTP/1.1 {code} -\r\n{pause}Connection: close\r\n\r\n{body}\n").ok();
        }
    });
    fs::write(folder.join("config"), config.to_string()).unwrap();
    folder.join("config")
}

/// Runs `check --cluster` against a server that answers each continue token with `pods`.
fn check(mut pods: impl FnMut(&str) -> (u16, Value) + Send + 'static) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let by_token = move |path: &str| pods(path.split_once("continue=").map_or("", |(_, token)| token));
    clearance(&stand_in(folder.path(), "Pod", by_token), "check --cluster -o json")
}

fn page(name: &str, next: &str) -> (u16, Value) {
    (
        200,
        json!({"metadata": {"continue": next}, "items": [pod("shop", name, &json!({"containers": [{"name": "app", "image": "app"}]}))]}),
    )
}

#[test]
fn a_list_survives_throttling_a_lost_connection_and_an_expired_token() {
    let (mut throttled, mut cut) = (0..3, 0..1);
    let run = check(move |token| match token {
        _ if throttled.next().is_some() => (429, json!({"message": "too many requests"})),
        _ if cut.next().is_some() => (0, Value::Null),
        "" => page("first", "old"),
        "old" => (410, json!({"message": "too old", "reason": "Expired", "metadata": {"continue": "new"}})),
        _ => page("second", ""),
    });
    let names: Vec<_> = items(&run.json()["workloads"]).iter().map(|workload| workload["name"].clone()).collect();
    assert_eq!(names, ["first", "second"]);
}

#[test]
fn a_list_that_breaks_off_is_an_error_and_no_smaller_cluster() {
    for code in [410, 429, 500] {
        let run = check(
            move |token| if token.is_empty() { page("first", "next") } else { (code, json!({"message": "broken"})) },
        );
        assert_eq!((run.status, run.stdout.as_str(), run.stderr.trim()), (2, "", "error: broken"));
    }
}

#[test]
fn a_watch_whose_revision_the_server_lacks_starts_from_a_new_list() {
    let (folder, (listed, lists)) = (tempfile::tempdir().unwrap(), mpsc::channel());
    let kubeconfig = stand_in(folder.path(), "Namespace", move |path| {
        if path.contains("watch=true") {
            let status =
                json!({"kind": "Status", "code": 504, "reason": "Timeout", "message": "Too large resource version"});
            return (200, json!({"type": "ERROR", "object": status}));
        }
        listed.send(()).ok();
        (200, json!({"metadata": {"resourceVersion": "900"}, "items": []}))
    });
    write_keys(folder.path());
    let mut daemon = Daemon::start(&kubeconfig, "serve --tls-cert tls.crt --tls-key tls.key");
    daemon.await_log("Too large resource version");
    let mut count = 0;
    wait_until("it lists again", || {
        count += lists.try_iter().count();
        count > 1
    });
}

#[test]
fn kubeconfigs_and_proxies_that_kubectl_takes_are_taken() {
    let folder = tempfile::tempdir().unwrap();
    let config = stand_in(folder.path(), "Pod", |_| page("web", ""));
    fs::write(&config, fs::read_to_string(&config).unwrap().replace("http://", "")).unwrap();
    fs::write(folder.path().join("first"), "current-context: ''").unwrap();
    let closed = "http://127.0.0.1:1";
    let variables =
        [("KUBECONFIG", "first:config"), ("HTTPS_PROXY", closed), ("HTTP_PROXY", closed), ("NO_PROXY", "example,")];
    let run = Run::from(program(&config).envs(variables).args(["check", "--cluster"]).output().unwrap());
    assert!(run.expect_success().contains("1 admitted"));
}
