//! Each form of an image gives the same answer, and a broken one an error.

use std::{fs, process::Command};

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{
    image::*,
    support::{Desk, pod},
};

fn layered() -> Image {
    let upper = [link("bin", "usr/bin"), program("bin/tool", "").capable(NET_RAW), file("var/cache/shop/.wh.old", "")];
    Image::usual()
        .with("Entrypoint", json!(["tool"]))
        .layer([folder("usr/bin"), file("var/cache/shop/old", "")])
        .layer(upper)
}

fn desk() -> Desk {
    Desk::with(&layered(), &pod(json!({}), json!({})))
}

#[test]
fn layouts_archives_and_facts_agree() {
    let desk = desk();
    let expected = desk.container("--images layout");
    assert_eq!((&expected["starts"], &expected["capabilities"]), (&json!(true), &json!(["NET_RAW"])));
    Image { pack: |bytes| zstd::encode_all(bytes, 1).unwrap(), ..layered() }.write_layout(&desk.path("many/zstd"));
    Image { pack: <[u8]>::to_vec, ..layered() }.write_layout(&desk.path("plain"));
    write_index(&desk.path("bare"), layered().write_blobs(&desk.path("bare")), "1");
    desk.write("saved.tar", layered().docker_archive());
    desk.write("zipped/saved.tar.gz", gzip(&layered().docker_archive()));
    assert!(
        Command::new("tar")
            .args(["-cf", "oci.tar", "-C", "layout", "."])
            .current_dir(desk.path(""))
            .status()
            .unwrap()
            .success()
    );
    desk.run("images pod.yaml --images layout --out facts.json").expect_success();
    desk.write("windows.json", format!("\u{feff}{}", desk.read("facts.json").replace('\n', "\r\n")));
    for path in
        ["many", "plain", &format!("{NAME}=bare"), "saved.tar", "zipped", "oci.tar", "facts.json", "windows.json"]
    {
        assert_eq!(desk.container(&format!("--images {path}")), expected, "{path}");
    }
}

#[test]
fn facts_hold_no_argument_and_do_not_answer_what_they_were_not_asked() {
    let desk = Desk::with(&layered(), &pod(json!({}), json!({"args": ["--token=hunter2"]})));
    desk.run("images pod.yaml --images layout --out facts.json").expect_success();
    assert!(!desk.read("facts.json").contains("hunter2"));
    desk.write("pod.yaml", pod(json!({}), json!({"command": ["/app/server"]})).to_string());
    assert_eq!(desk.container("--images facts.json")["starts"], Value::Null);
    assert_eq!(desk.container("--images layout")["starts"], true);

    let refused = desk.run("images pod.yaml --images layout --out pod.yaml");
    assert!(refused.status == 2 && refused.stderr.contains("is not a file of image facts"), "{}", refused.stderr);
    desk.write("facts.json", desk.read("facts.json").replacen("\"version\": 1", "\"version\": 2", 1));
    assert!(desk.run("check pod.yaml --images facts.json").stderr.contains("facts.json:2: version: this release"));
}

#[test]
fn an_index_gives_the_build_for_the_pod_s_nodes() {
    let uid = |spec| {
        let desk = Desk::new(&pod(spec, json!({})));
        let builds = [Image { architecture: "arm64", ..Image::usual().with("User", "64") }, Image::usual()];
        write_index(&desk.path("layout"), write_builds(&desk.path("layout"), &builds), NAME);
        let container = desk.container("--images layout");
        (container["uid"].clone(), container["starts"].clone())
    };
    let term = json!({"matchExpressions": [{"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]}]});
    let affinity =
        json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
    assert_eq!(uid(json!({})), (json!(1000), json!(true)));
    assert_eq!(uid(json!({"affinity": affinity})), (json!(64), json!(true)));
    assert_eq!(uid(json!({"nodeSelector": {"kubernetes.io/arch": "s390x"}})).1, Value::Null);
}

#[test]
fn a_dockerfile_gives_the_user_before_any_build() {
    let desk = Desk::new(&pod(json!({"securityContext": {"runAsNonRoot": true}}), json!({})));
    desk.write(".clearance.yaml", "version: 1\ndockerfiles: {registry.example/shop: app/Dockerfile}\n");
    for (last_line, starts, status) in
        [("USER shop", json!(false), 1), ("USER 1000", Value::Null, 0), ("USRE 1", Value::Null, 2)]
    {
        desk.write("app/Dockerfile", format!("FROM base\r\n{last_line}\r\n"));
        let run = desk.run("check pod.yaml -o json");
        assert_eq!(
            (&run.json()["workloads"][0]["containers"][0]["starts"], run.status),
            (&starts, status),
            "{}",
            run.stderr
        );
        assert_eq!(run.stderr.contains("Dockerfile:2"), status == 2);
    }
}

#[test]
fn a_broken_or_hostile_image_is_an_error_that_names_it() {
    let desk = desk();
    let layer = desk.path("layout/blobs").join(digest(&gzip(&archive(&layered().layers[1]))).replace(':', "/"));
    fs::write(&layer, gzip(&archive(&[folder("usr/bin")]))).unwrap();
    desk.write("cut.tar", &layered().docker_archive()[..3000]);
    desk.write("empty/notes.txt", "");
    layered().layer([folder(&"a/".repeat(600_000))]).write_layout(&desk.path("header"));
    layered().layer([folder(&"a/".repeat(3000))]).write_layout(&desk.path("name"));
    write_index(&desk.path("layout"), layered().write_blobs(&desk.path("elsewhere")), NAME);
    desk.write("escape/index.json", json!({"manifests": [{"digest": "sha256:../../../pod.yaml"}]}).to_string());
    let cases = [
        ("layout", "do not have the digest"),
        ("cut.tar", "it is no image"),
        ("pod.yaml", "pod.yaml:1"),
        ("empty", "holds no OCI layout"),
        ("header", "larger than the limit"),
        ("name", "longer than Linux allows"),
        ("escape", "is no SHA-256"),
        ("absent", "No such file"),
    ];
    for (path, words) in cases {
        let run = desk.run(&format!("check pod.yaml --images {path}"));
        assert!(run.status == 2 && run.stderr.contains(words) && run.stderr.contains(path), "{path}: {}", run.stderr);
    }
}
