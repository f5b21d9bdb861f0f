//! What the kubelet and the runtime make of a pod's keys, mounts and settings. A real node gave each answer on containerd.

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{
    image::*,
    support::{Desk, pod, secured, text},
};

const FLAGS: &str = "--images layout --with facts.json --kube-version 1.34";

fn image() -> Image {
    let more =
        [folder("bin"), program("bin/sh", ""), folder("run"), link("var/run", "../run"), file("etc/app.conf", "x")];
    Image::usual().layer(more)
}

fn desk(image: &Image, pod: &Value) -> Desk {
    let named = |kind: &str, mut object: Value| {
        (object["apiVersion"], object["kind"]) = (json!("v1"), json!(kind));
        object["metadata"] = json!({"name": "conf", "namespace": "shop"});
        object
    };
    let data = json!({"key": "v", "run.sh": "#!/bin/sh\n", "dos.sh": "#!/bin/sh\r\n", "bare.sh": "echo\n"});
    let map = named("ConfigMap", json!({"data": data, "binaryData": {"binary": "dg=="}}));
    let secret = named(
        "Secret",
        json!({"data": {"nul": "YQBi", "raw": "/w=="}, "stringData": {"key": "v", "run.sh": "#!/hunter2\n"}}),
    );
    let desk = Desk::with(image, pod);
    desk.write("facts.json", format!("{map}\n{secret}"));
    desk
}

/// A pod with the volumes `map`, `scripts`, `secret` and `empty`, and with mounts written as `VOLUME[/SUBPATH] PATH [ro]`.
fn mounting(mounts: &[&str], mut container: Value) -> Value {
    let mount = |line: &&str| {
        let words: Vec<_> = line.split(' ').collect();
        let (name, part) = words[0].split_once('/').unwrap_or((words[0], ""));
        json!({"name": name, "subPath": part, "mountPath": words[1], "readOnly": words.len() > 2})
    };
    container["volumeMounts"] = mounts.iter().map(mount).collect();
    let volumes = json!([
        {"name": "map", "configMap": {"name": "conf"}},
        {"name": "scripts", "configMap": {"name": "conf", "defaultMode": 0o755}},
        {"name": "secret", "secret": {"secretName": "conf", "defaultMode": 0o755}},
        {"name": "empty", "emptyDir": {}},
    ]);
    pod(json!({"volumes": volumes}), container)
}

fn mounts(mounts: &[&str]) -> Value {
    mounting(mounts, json!({}))
}

fn own(container: Value) -> Value {
    pod(json!({}), container)
}

fn variable(kind: &str, key: &str) -> Value {
    own(json!({"env": [{"name": "X", "valueFrom": {kind: {"name": "conf", "key": key}}}]}))
}

fn sysctl(name: &str, value: &str) -> Value {
    secured(json!({"sysctls": [{"name": name, "value": value}]}), json!({}))
}

/// Each pod, the flags that it needs, and the words of its failure.
fn failures() -> Vec<(Value, &'static str, &'static str)> {
    let running = |mount, command| mounting(&[mount], json!({"command": [command]}));
    let mut items = mounts(&["map /conf"]);
    items["spec"]["volumes"][0]["configMap"]["items"] = json!([{"key": "absent", "path": "a"}]);
    let long_name = json!({"setHostnameAsFQDN": true, "hostname": "a".repeat(40), "subdomain": "b".repeat(30)});
    let mut expression = mounts(&["empty /data"]);
    expression["spec"]["containers"][0]["volumeMounts"][0]["subPathExpr"] = json!("$(POD)");
    let label = |options| secured(json!({"seLinuxOptions": options}), json!({}));
    vec![
        (variable("secretKeyRef", "absent"), "", "couldn't find key absent in Secret shop/conf"),
        (variable("configMapKeyRef", "binary"), "", "couldn't find key binary in ConfigMap"),
        (variable("secretKeyRef", "nul"), "", "contains nul byte"),
        (variable("secretKeyRef", "raw"), "", "invalid UTF-8"),
        (items, "", "references non-existent config key: absent"),
        (mounts(&["map /etc/app.conf"]), "", "not a directory"),
        (mounts(&["map/absent /etc/app.conf"]), "", "not a directory"),
        (mounts(&["map/key /var/cache"]), "", "not a directory"),
        (mounts(&["empty /etc/app.conf/below"]), "", "not a directory"),
        (mounts(&["map /conf", "secret/key /conf/key"]), "", "not a directory"),
        (mounts(&["map/key/below /conf"]), "", "failed to prepare subPath"),
        (mounts(&["empty /data ro", "map /data/conf"]), "", "read-only file system"),
        (mounts(&["map /etc"]), "", "\"/etc/hostname\": read-only file system"),
        (mounts(&["secret /run/secrets"]), "", "serviceaccount\": read-only file system"),
        (mounts(&["empty /sys/new"]), "", "read-only file system"),
        (mounts(&["empty /"]), "", "on the top of rootfs"),
        (mounts(&["empty /proc/sys"]), "", "inside /proc"),
        (mounts(&["empty /dev"]), "", "open /dev/null"),
        (mounts(&["map /app"]), "", "stat /app/server: no such file"),
        (expression, "", "missing value for POD"),
        (running("map /conf", "/conf/run.sh"), "", "permission denied"),
        (running("scripts /conf", "/conf/absent.sh"), "", "stat /conf/absent.sh: no such file"),
        (running("scripts /conf", "/conf/dos.sh"), "", "exec /conf/dos.sh: no such file"),
        (running("scripts/bare.sh /start", "/start"), "", "exec format error"),
        (own(json!({"terminationMessagePath": "/app"})), "", "not a directory"),
        (own(json!({"workingDir": "app"})), "", "Cwd must be an absolute path"),
        (own(json!({"workingDir": "/etc/passwd"})), "", "mkdir /etc/passwd: not a directory"),
        (mounting(&["map /conf"], json!({"workingDir": "/conf/sub"})), "", "mkdir /conf/sub: read-only"),
        (own(json!({"command": ["sh"], "env": [{"name": "PATH", "value": "$(PATH):/opt"}]})), "", "not found in $PATH"),
        (own(json!({"env": [{"name": "X", "value": "x".repeat(131_070)}]})), "", "argument list too long"),
        (own(json!({"resources": {"limits": {"memory": "128m"}}})), "", "memory limit too low"),
        (own(json!({"image": "registry.example/Shop:1"})), "", "must be lowercase"),
        (pod(long_name, json!({})), "", "is too long"),
        (secured(json!({"runAsGroup": 3000}), json!({"runAsUser": 1000})), "", "specified without user"),
        (pod(json!({"hostUsers": false, "securityContext": {"fsGroup": 65536}}), json!({})), "", "cannot be mapped"),
        (pod(json!({"hostUsers": false}), json!({})), "--runtime containerd-1", "does not support user namespaces"),
        (secured(json!({"supplementalGroupsPolicy": "Strict"}), json!({})), "--runtime containerd-1", "not supported"),
        (sysctl("net.ipv4.ip_local_port_range", "80 65535"), "", "failed to write sysctl"),
        (sysctl("net.ipv4.ip_unprivileged_port_start", "40000"), "", "failed to write sysctl"),
        (sysctl("net.ipv4.tcp_keepalive_time", "10m"), "", "failed to write sysctl"),
        (sysctl("vm.swappiness", "1"), "", "not allowlisted"),
        // These three are from the source and from an enforcing node's record.
        (secured(json!({}), json!({"capabilities": {"drop": ["CAP_ALL"]}})), "--runtime cri-o", "unknown capability"),
        (label(json!({"type": "container_file_t"})), "--selinux", "keycreate"),
        (label(json!({"level": "s0:c1024"})), "--selinux", "keycreate"),
    ]
}

#[test]
fn each_failure_has_the_node_s_words_and_from_error_knows_them() {
    for (pod, flags, words) in failures() {
        let desk = desk(&image(), &pod);
        let report = desk.report(&format!("{FLAGS} {flags}"));
        let errors: Vec<_> =
            report["findings"].as_array().unwrap().iter().filter(|one| one["severity"] == "error").collect();
        assert!(matches!(errors[..], [one] if text(&one["message"]).contains(words)), "{words}: {errors:?}");
        assert_eq!(report["workloads"][0]["containers"][0]["starts"], false, "{words}");
        desk.write("log", text(&errors[0]["message"]));
        assert_eq!(desk.run("fix --from-error log").status, 0, "{words}");
    }
}

#[test]
fn these_look_alike_and_start() {
    let mut no_token = mounts(&["secret /run/secrets"]);
    no_token["spec"]["automountServiceAccountToken"] = json!(false);
    let mut optional = variable("secretKeyRef", "absent");
    optional["spec"]["containers"][0]["env"][0]["valueFrom"]["secretKeyRef"]["optional"] = json!(true);
    let pods = [
        no_token,
        optional,
        mounts(&["map/key /etc/app.conf", "map/absent /etc/new.conf", "map/key /proc/meminfo"]),
        mounts(&["map /conf", "secret /conf/key", "empty /conf/a/b"]),
        mounts(&["empty /conf", "secret/key /conf/key"]),
        mounts(&["secret /var/run/secrets", "empty /etc", "empty /sys/fs/cgroup", "map /dev/shm"]),
        mounting(&["scripts /conf"], json!({"command": ["/conf/run.sh"], "workingDir": "/absent"})),
        own(json!({"command": ["$(P)"], "env": [{"name": "P", "value": "/app/server"}]})),
        own(json!({"env": [{"name": "X", "value": "x".repeat(131_069)}], "resources": {"limits": {"memory": "6Mi"}}})),
        secured(json!({}), json!({"runAsGroup": 3000, "capabilities": {"add": ["NET_MAGIC"]}})),
        sysctl("net.ipv4.ping_group_range", "0 2147483647"),
    ];
    for pod in pods {
        assert_eq!(desk(&image(), &pod).container(FLAGS)["starts"], true, "{pod}");
    }
}

#[test]
fn what_the_manifest_decides_needs_no_image() {
    let cases =
        [mounts(&["map /etc"]), mounts(&["map /conf", "secret/key /conf/extra"]), variable("secretKeyRef", "kye")];
    for pod in cases {
        assert_eq!(desk(&image(), &pod).container("--with facts.json")["starts"], false, "{pod}");
    }
    for pod in [mounts(&["secret /run/secrets"]), own(json!({"image": "registry.example/IMAGE_NAME:1"}))] {
        assert_eq!(desk(&image(), &pod).findings("--with facts.json"), [""; 0], "{pod}");
    }
}

#[test]
fn a_script_in_a_secret_gives_nothing_away() {
    let desk = desk(&image(), &mounting(&["secret /conf"], json!({"command": ["/conf/run.sh"]})));
    for command in ["check", "why pod/web", "images"] {
        let run = desk.run(&format!("{command} pod.yaml {FLAGS}"));
        assert!(
            run.status < 2 && !run.stdout.is_empty() && !run.stdout.contains("hunter2"),
            "{}{}",
            run.stdout,
            run.stderr
        );
    }
}

#[test]
fn an_image_may_be_unusual() {
    let (plain, users) = (own(json!({})), "root:x:0:0::/:\nshop:x:77:77::/:\n");
    let linked = image().layer([file("etc/users.db", users), link("etc/passwd", "users.db")]);
    assert_eq!(desk(&linked, &plain).container(FLAGS)["uid"], 77);
    let blank = image().with("Entrypoint", json!([""])).with("Cmd", json!(["/app/server"]));
    assert_eq!(desk(&blank, &plain).container(FLAGS)["starts"], true);
    for (machine, starts) in [(62, true), (3, true), (183, false)] {
        let built = image().layer([program("app/server", "").machine(machine)]);
        assert_eq!(desk(&built, &plain).container(FLAGS)["starts"], starts, "{machine}");
    }
    let of_arm = desk(&Image { architecture: "arm64", ..image() }, &plain);
    assert_eq!(of_arm.findings(FLAGS), ["warning will-not-start: container `web` may not start"]);
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a", "labels": {"kubernetes.io/arch": "arm64"}}});
    of_arm.write("facts.json", node.to_string());
    assert_eq!(of_arm.container(FLAGS)["starts"], true);
}

#[test]
fn what_only_the_node_shows_is_an_assumption() {
    let volumes = json!([
        {"name": "a", "hostPath": {"path": "/etc/tz", "type": "File"}},
        {"name": "b", "csi": {"driver": "files.example"}},
        {"name": "c", "secret": {"secretName": "other"}},
    ]);
    let mounts: Value =
        ["a", "b", "c"].iter().map(|name| json!({"name": name, "mountPath": format!("/{name}")})).collect();
    let context = json!({"seccompProfile": {"type": "Localhost", "localhostProfile": "own.json"}});
    let pod = pod(json!({"volumes": volumes}), json!({"volumeMounts": mounts, "securityContext": context}));
    let container = desk(&image(), &pod).container(FLAGS);
    let expected = json!([
        "assumed: the node's `/etc/tz` passes the check for `type: File`",
        "assumed: `files.example` is on the node, and mounts volume `b` as a folder",
        "assumed: Secret `other`, which is not in the input, exists",
        "assumed: the node has the `Localhost` seccomp profile `own.json`",
    ]);
    assert_eq!((&container["starts"], &container["assumptions"]), (&json!(true), &expected));
}

#[test]
fn fix_cures_what_has_one_meaning() {
    let mut private = mounts(&["secret /key"]);
    private["spec"]["volumes"][2]["secret"]["defaultMode"] = json!(0o400);
    let mut with_claim = private.clone();
    with_claim["spec"]["volumes"][3] = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}});
    let cases = [
        (secured(json!({"runAsGroup": 3000}), json!({})), "", "runAsGroup: 3000"),
        (own(json!({"resources": {"limits": {"memory": "128m"}}})), "", "128Mi"),
        (secured(json!({}), json!({"capabilities": {"drop": ["NETRAW"]}})), "--runtime cri-o", "NET_RAW"),
        (mounting(&["map /conf"], json!({"command": ["/conf/run.sh"]})), "", "defaultMode: 493"),
        (private, "", "fsGroup: 1000"),
        (with_claim, "", "defaultMode: 292"),
    ];
    for (pod, flags, words) in cases {
        let (desk, flags) = (desk(&image(), &pod), format!("{FLAGS} {flags}"));
        assert_eq!(desk.findings(&flags).len(), 1, "{words}");
        desk.run(&format!("fix --write pod.yaml {flags}"));
        assert!(desk.read("pod.yaml").contains(words), "{}", desk.read("pod.yaml"));
        assert_eq!((desk.findings(&flags), desk.container(&flags)["starts"].take()), (Vec::new(), json!(true)));
    }
}

#[test]
fn a_cure_names_its_grant_and_the_folder_that_blocks() {
    let help = |image: &Image, rule: &str| {
        let report = desk(image, &own(json!({}))).report("--images layout --platform openshift");
        let found = report["findings"].as_array().unwrap().iter().find(|one| one["rule"] == rule).unwrap();
        format!("{} {}", text(&found["severity"]), text(&found["help"]))
    };
    let filled = help(&image().layer([file("var/cache/shop/index", "")]), "folder-not-writable");
    assert!(filled.contains("`runAsUser: 1000`, which needs a grant of SCC `nonroot-v2`"), "{filled}");
    let blocked = help(&image().layer([folder("var/cache").mode(0o700)]), "folder-not-writable");
    assert!(blocked.contains("RUN chmod a+x /var/cache && chgrp") && !blocked.contains("emptyDir"), "{blocked}");
    let for_root = image().with("User", "");
    assert!(help(&for_root, "image-expects-root").starts_with("note"));
    let server = help(&for_root.layer([folder("var/cache/server")]), "image-expects-root");
    assert!(server.starts_with("warning") && server.contains("SCC `anyuid`"), "{server}");
}
