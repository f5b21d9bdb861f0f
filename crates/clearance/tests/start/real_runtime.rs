//! Random pods under a real `crun`, before and after `fix`.
//!
//! This needs root and `unshare -m -n`, and is skipped without them. The kernel decides; the step from a pod to the
//! runtime's specification is this file's own model of the kubelet and CRI-O.

use std::{fs, os::unix::fs::PermissionsExt, process::Command};

use clearance_testkit::{Dice, assert_balanced, conda_program, seed, skip, test};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{
    image::*,
    support::{Desk, pod, text},
};

const CASES: usize = 60;
const CACHE: &str = "/var/cache/shop";
const DEFAULTS: [&str; 9] =
    ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "NET_BIND_SERVICE", "SETGID", "SETPCAP", "SETUID"];
/// crun refuses hybrid cgroups even where it uses none, so they leave this private mount table.
const ISOLATED: &str = r#"umount -R /sys/fs/cgroup; mount -t tmpfs none /sys/fs/cgroup
    exec "$0" --cgroup-manager=disabled --root state run probe"#;

fn probe() -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "-Ctarget-feature=+crt-static", "-Cstrip=symbols", "--out-dir"]).arg(folder.path());
    assert!(rustc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/start/probe/main.rs")).status().unwrap().success());
    fs::read(folder.path().join("main")).unwrap()
}

fn random_image(dice: &mut Dice, probe: &[u8]) -> Image {
    let mut image =
        Image { pack: <[u8]>::to_vec, ..Image::usual() }.with("User", dice.one(&["", "shop", "shop", "1000", "2000"]));
    let (owner, capabilities) = (dice.one(&[0, 1000]), dice.one(&[0, 0, 0, NET_BIND_SERVICE, NET_BIND_SERVICE, 1]));
    image.layers[0].retain(|member| !["app/server", &CACHE[1..]].contains(&member.path.as_str()));
    image.layers[0].extend([
        file("app/server", probe)
            .mode(dice.one(&[0o755, 0o755, 0o750, 0o700]))
            .owner(owner, owner)
            .capable(capabilities),
        folder(&CACHE[1..]).mode(dice.one(&[0o700, 0o755, 0o770])).owner(1000, dice.one(&[0, 1000])),
    ]);
    image.layers[0].extend(dice.one_in(4).then(|| file("var/cache/shop/seed", "")));
    image
}

fn random_pod(dice: &mut Dice) -> Value {
    let own = dice.one(&[
        json!({}),
        json!({}),
        json!({"runAsUser": 1000}),
        json!({"fsGroup": 1000}),
        json!({"runAsNonRoot": true}),
    ]);
    let context = dice.one(&[
        json!({}),
        json!({}),
        json!({"readOnlyRootFilesystem": true}),
        json!({"capabilities": {"drop": ["ALL"]}}),
    ]);
    pod(json!({"securityContext": own}), json!({"securityContext": context, "ports": [{"containerPort": 80}]}))
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(text).collect()
}

/// What the probe says in the pod's container. `None` if it does not start.
fn run(desk: &Desk, image: &Image, pod: &Value) -> Option<Value> {
    let (shared, container) = (&pod["spec"]["securityContext"], &pod["spec"]["containers"][0]);
    let context = &container["securityContext"];
    let setting = |key: &str| if context[key].is_null() { &shared[key] } else { &context[key] };
    let (named, user) = (setting("runAsUser").as_i64(), text(&image.config["User"]));
    let uid = named.unwrap_or(if user == "shop" { 1000 } else { user.parse().unwrap_or(0) });
    if setting("runAsNonRoot") == true && (uid == 0 || (named.is_none() && user == "shop")) {
        return None;
    }
    let (gid, joined) = if uid == 1000 { (1000, Some(3000)) } else { (0, None) };
    let groups = [Some(gid), joined, shared["fsGroup"].as_i64()].into_iter().flatten().unique().collect_vec();
    let kept = DEFAULTS.into_iter().filter(|_| !strings(&context["capabilities"]["drop"]).contains(&"ALL"));
    let capabilities =
        kept.chain(strings(&context["capabilities"]["add"])).map(|name| format!("CAP_{name}")).collect_vec();
    let mut mounts = vec![
        json!({"destination": "/proc", "type": "proc", "source": "proc"}),
        json!({"destination": "/dev", "type": "tmpfs", "source": "tmpfs"}),
    ];
    if container["volumeMounts"].as_array().into_iter().flatten().any(|mount| mount["mountPath"] == CACHE) {
        fs::create_dir_all(desk.path("scratch"))
            .and_then(|()| fs::set_permissions(desk.path("scratch"), fs::Permissions::from_mode(0o777)))
            .unwrap();
        mounts.push(json!({"destination": CACHE, "type": "bind", "source": desk.path("scratch"), "options": ["bind"]}));
    }
    let sysctls: Value = shared["sysctls"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|one| (text(&one["name"]), one["value"].clone()))
        .collect();
    let namespaces = ["mount", "pid", "network"].map(|name| json!({"type": name}));
    let specification = json!({
        "ociVersion": "1.0.0",
        "root": {"path": "root", "readonly": context["readOnlyRootFilesystem"] == true},
        "process": {
            "args": ["/app/server", CACHE], "cwd": "/", "user": {"uid": uid, "gid": gid, "additionalGids": groups},
            "noNewPrivileges": context["allowPrivilegeEscalation"] == false,
            "capabilities": {"bounding": capabilities, "effective": capabilities, "permitted": capabilities},
        },
        "mounts": mounts,
        "linux": {"namespaces": namespaces, "sysctl": sysctls},
    });
    desk.write("config.json", specification.to_string());
    let mut unshare = Command::new("unshare");
    let output = unshare
        .args(["-m", "-n", "sh", "-c", ISOLATED])
        .arg(conda_program("crun", "1.27", "crun"))
        .current_dir(desk.path(""))
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() || said.contains("/app/server"), "{said}");
    serde_json::from_slice(&output.stdout).ok()
}

/// Runs the pod as `clearance` says that the cluster stores it, and compares the prediction.
fn run_and_compare(desk: &Desk, image: &Image, flags: &str) -> Option<Value> {
    let workload =
        desk.run(&format!("why pod/web pod.yaml -o json --images layout {flags}")).json()["workloads"][0].take();
    let (real, predicted) = (run(desk, image, &workload["pod"]), &workload["containers"][0]);
    let cache = predicted["directories"].as_array().into_iter().flatten().find(|folder| folder["path"] == CACHE);
    let expected = (predicted["starts"] == true).then(|| {
        json!({"uid": predicted["uid"], "gid": predicted["gid"], "groups": predicted["groups"], "capabilities": strings(&predicted["capabilities"]).len(),
            "lowPorts": predicted["lowPorts"], "writable": Vec::from_iter((cache.unwrap()["writable"] == true).then_some(CACHE))})
    });
    assert_eq!(real, expected, "{flags}\n{}{}", desk.read("pod.yaml"), image.config);
    real
}

#[test]
fn crun_agrees_and_fix_breaks_nothing_that_ran() {
    if !Command::new("unshare").args(["-m", "-n", "true"]).output().is_ok_and(|output| output.status.success()) {
        skip("crun needs root and `unshare -m -n`");
    }
    let (mut dice, probe, mut started, mut hardened) = (Dice::new(seed(16)), probe(), 0, 0);
    for _ in 0..CASES {
        let image = random_image(&mut dice, &probe);
        let desk = Desk::with(&image, &random_pod(&mut dice));
        desk.write("root/layer.tar", archive(&image.layers[0]));
        let mut tar = Command::new("tar");
        assert!(
            tar.args(["--xattrs", "--xattrs-include=*", "--numeric-owner", "-xpf", "layer.tar"])
                .current_dir(desk.path("root"))
                .status()
                .unwrap()
                .success()
        );
        let target = dice.one(&["--runtime cri-o --level restricted", "--platform openshift"]);
        let Some(before) = run_and_compare(&desk, &image, "--runtime cri-o") else { continue };
        started += 1;
        let original = desk.read("pod.yaml");
        let is_admitted = desk.run(&format!("fix pod.yaml --write --images layout {target}")).status == 0;
        let after = run_and_compare(&desk, &image, if is_admitted { target } else { "--runtime cri-o" });
        let context = format!("{target}\n{original}{}{}", desk.read("pod.yaml"), image.config);
        let after = after.unwrap_or_else(|| panic!("it no longer starts: {context}"));
        assert!(after["lowPorts"] == true || before["lowPorts"] == false, "{context}");
        // What OpenShift itself does to a pod that it admits is a warning, and no edit.
        let is_warned = || {
            desk.findings(&format!("--images layout {target}")).iter().any(|line| line.contains("folder-not-writable"))
        };
        let is_meant = before["uid"] == 1000;
        assert!(
            !is_meant || before["writable"] == json!([]) || after["writable"] != json!([]) || is_warned(),
            "{context}"
        );
        hardened += usize::from(is_admitted && original != desk.read("pod.yaml"));
    }
    assert_balanced(CASES, started);
    assert_balanced(CASES, hardened);
}
