//! What stops a container, and what its process is.

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{
    image::*,
    support::{Desk, pod, secured},
};

const IMAGES: &str = "--images layout";

fn plain() -> Value {
    pod(json!({}), json!({}))
}

fn mounting(path: &str, source: &str) -> Value {
    pod(
        json!({"volumes": [{"name": "v", source: if source == "configMap" { json!({"name": "v"}) } else if source == "image" { json!({"reference": "tools"}) } else { json!({}) }}]}),
        json!({"volumeMounts": [{"name": "v", "mountPath": path}]}),
    )
}

#[test]
fn each_stop_has_the_words_that_its_user_would_see() {
    let (usual, script) = (Image::usual, |line: &str| file("app/server", line).mode(0o755));
    let dropping = secured(json!({}), json!({"capabilities": {"drop": ["ALL"]}}));
    let cases = [
        (usual(), secured(json!({"runAsNonRoot": true}), json!({})), "image has non-numeric user (shop)"),
        (usual().with("User", ""), secured(json!({"runAsNonRoot": true}), json!({})), "image will run as root"),
        (usual().with("User", "ghost"), plain(), "unable to find user ghost"),
        (usual().with("Entrypoint", Value::Null), plain(), "no command specified"),
        (usual(), pod(json!({}), json!({"command": ["server"]})), "executable file not found in $PATH"),
        (usual().layer([file("app/.wh.server", "")]), plain(), "stat /app/server: no such file"),
        (usual().layer([file("app/.wh..wh..opq", "")]), plain(), "stat /app/server: no such file"),
        (usual().layer([link("app/server", "other"), link("app/other", "server")]), plain(), "no such file"),
        (usual(), mounting("/app/", "emptyDir"), "stat /app/server: no such file"),
        (usual().layer([folder("app").mode(0o700)]), dropping.clone(), "permission denied"),
        (usual().layer([script("#!/bin/sh\r\n"), program("bin/sh", "")]), plain(), "exec /app/server: no such file"),
        (usual().layer([script("#!/bin/env bash\n"), program("bin/env", "")]), plain(), "env: 'bash': No such file"),
        (usual().layer([script("echo\n")]), plain(), "exec format error"),
        (usual().layer([program("app/server", "/lib/ld.so")]), plain(), "exec /app/server: no such file"),
        // In the layer, this set is a line feed.
        (
            usual().layer([program("x", "").capable(10), hard_link("app/server", "x")]),
            dropping,
            "operation not permitted",
        ),
        (usual(), secured(json!({"sysctls": [{"name": "vm/swappiness", "value": "1"}]}), json!({})), "not allowlisted"),
    ];
    for (image, pod, words) in cases {
        let desk = Desk::with(&image, &pod);
        let findings = desk.findings(IMAGES);
        assert!(
            matches!(&findings[..], [one] if one.starts_with("error will-not-start") && one.contains(words)),
            "{words}: {findings:?}"
        );
        desk.write("log", &findings[0]);
        assert_eq!(desk.run("fix --from-error log").status, 0, "{words}");
    }
}

#[test]
fn the_process_has_the_image_s_groups_and_its_file_s_capabilities() {
    let image = Image::usual()
        .with("Volumes", json!({"/data": {}}))
        .layer([program("app/server", "").capable(NET_BIND_SERVICE)]);
    let desk = Desk::with(&image, &secured(json!({"fsGroup": 7}), json!({})));
    let folders = |data| json!([{"path": "/", "writable": false}, {"path": "/data", "writable": data}, {"path": "/var/cache/shop", "writable": true}]);
    let expected = json!({"name": "web", "starts": true, "uid": 1000, "gid": 1000, "groups": [7, 1000, 3000],
        "capabilities": ["NET_BIND_SERVICE"], "lowPorts": true, "directories": folders(true)});
    assert_eq!(desk.container("--images layout --runtime cri-o"), expected);
    assert_eq!(desk.container(IMAGES)["directories"], folders(false));
    let unknown = json!({"name": "web", "starts": null, "uid": null, "gid": null, "groups": null, "capabilities": null, "lowPorts": null, "directories": null});
    assert_eq!(desk.container("--runtime cri-o"), unknown);
}

#[test]
fn the_pod_s_own_path_and_working_directory_count() {
    let starts = |container| Desk::with(&Image::usual(), &pod(json!({}), container)).container(IMAGES)["starts"].take();
    assert_eq!(starts(json!({"command": ["server"], "env": [{"name": "PATH", "value": "/app"}]})), true);
    assert_eq!(starts(json!({"command": ["./server"], "workingDir": "/app"})), true);
    assert_eq!(starts(json!({"command": ["./server"]})), false);
    let from_map = json!([{"configMapRef": {"name": "more"}}]);
    assert_eq!(
        starts(json!({"command": ["server"], "env": [{"name": "PATH", "value": "$(OTHER)"}], "envFrom": from_map})),
        Value::Null
    );
    assert_eq!(starts(json!({"command": ["$(PROGRAM)"], "envFrom": from_map})), Value::Null);
    assert_eq!(starts(json!({"command": ["$(PROGRAM)"]})), false);
}

#[test]
fn a_program_in_a_volume_that_something_fills_is_not_judged() {
    let mut filled = mounting("/app", "emptyDir");
    filled["spec"]["initContainers"] =
        json!([{"name": "copy", "image": NAME, "volumeMounts": [{"name": "v", "mountPath": "/out"}]}]);
    for pod in [filled, mounting("/app", "image")] {
        let findings = Desk::with(&Image::usual(), &pod).findings(IMAGES);
        assert_eq!(findings, ["note start-not-judged: whether container `web` starts is not known"]);
    }
}

#[test]
fn the_nodes_name_their_runtime() {
    let desk = Desk::new(&pod(
        json!({}),
        json!({"ports": [{"containerPort": 80}], "securityContext": {"capabilities": {"drop": ["ALL"]}}}),
    ));
    for (version, is_open) in [("containerd://2.1.0", true), ("containerd://1.7.2", false), ("cri-o://1.34.0", false)] {
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}, "status": {"nodeInfo": {"containerRuntimeVersion": version}}});
        desk.write("node.json", node.to_string());
        assert_eq!(desk.container("--with node.json")["lowPorts"], is_open, "{version}");
        assert_eq!(desk.findings("--with node.json").is_empty(), is_open);
    }
    assert_eq!(desk.container("--with node.json --runtime containerd")["lowPorts"], true);
}

#[test]
fn only_cri_o_unconfines_a_pod_with_the_host_s_processes() {
    let mut pod = mounting("/log", "hostPath");
    (pod["spec"]["hostPID"], pod["spec"]["volumes"][0]["hostPath"]) = (json!(true), json!({"path": "/var/log"}));
    let domain = |flags| Desk::new(&pod).report(flags)["workloads"][0]["selinux"][0]["domain"].take();
    assert_eq!([domain("--selinux"), domain("--selinux --runtime containerd")], ["spc_t", "container_t"]);
}

#[test]
fn levels_conflict_only_on_sub_paths_that_overlap() {
    let user = |name: &str, level: &str, part: &str| {
        let spec = json!({"securityContext": {"seLinuxOptions": {"level": level}}, "volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "v"}}]});
        let mut pod = pod(spec, json!({"volumeMounts": [{"name": "v", "mountPath": "/v", "subPath": part}]}));
        pod["metadata"]["name"] = json!(name);
        pod
    };
    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "v", "namespace": "shop"},
        "spec": {"accessModes": ["ReadWriteOnce"], "storageClassName": "main"}});
    let class = json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "main"}, "provisioner": "ebs.csi.aws.com"});
    for (one, other, conflicts) in
        [("a", "ab", false), ("a", "a/b", true), ("a/b", "a", true), ("", "a", true), ("a", "", true)]
    {
        let all = [user("one", "s0:c1,c2", one), user("other", "s0:c3,c4", other), claim.clone(), class.clone()];
        let findings = Desk::new(&json!({"apiVersion": "v1", "kind": "List", "items": all})).findings("--selinux");
        assert_eq!(findings.iter().any(|line| line.contains("selinux-level-conflict")), conflicts, "{one} {other}");
    }
}
