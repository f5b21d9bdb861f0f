//! Answers that a real API server gives only under load, from a stand-in.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
};

use serde_json::{Value, json};

use crate::support::{clearance, items, pod, pod_spec};

/// Runs `check --cluster` against a server that answers each request for pods with `pods`.
fn check(mut pods: impl FnMut(&str) -> (u16, Value) + Send + 'static) -> crate::support::Run {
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
                "/api/v1" => (200, json!({"resources": [{"name": "pods", "kind": "Pod", "namespaced": true}]})),
                path => pods(path.split_once("continue=").map_or("", |(_, token)| token)),
            };
            let pause = if code == 429 { "Retry-After: 0\r\n" } else { "" };
            write!(stream, "HTTP/1.1 {code} -\r\n{pause}Connection: close\r\n\r\n{body}").ok();
        }
    });
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("config"), config.to_string()).unwrap();
    clearance(&folder.path().join("config"), "check --cluster -o json")
}

fn page(name: &str, next: &str) -> (u16, Value) {
    (200, json!({"metadata": {"continue": next}, "items": [pod("shop", name, &pod_spec("data", json!({})))]}))
}

#[test]
fn a_list_survives_throttling_and_an_expired_token() {
    let mut throttled = 0..3;
    let run = check(move |token| match token {
        _ if throttled.next().is_some() => (429, json!({"message": "too many requests"})),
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
