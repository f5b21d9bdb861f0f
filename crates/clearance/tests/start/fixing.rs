//! `fix` keeps a container running.

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{
    image::*,
    support::{Desk, pod, secured, text},
};

const RESTRICTED: &str = "--images layout --level restricted --runtime cri-o";
const OPENSHIFT: &str = "--images layout --platform openshift";

/// What `fix` says, and the pod that it leaves.
fn fixed(image: &Image, pod: &Value, flags: &str) -> (Value, Value, Desk) {
    let desk = Desk::with(image, pod);
    let said = desk.run(&format!("fix pod.yaml --write -o json {flags}")).json();
    (said, clearance_manifest::objects_in(&desk.read("pod.yaml")).remove(0)["spec"].take(), desk)
}

fn marked(said: &Value) -> Vec<&str> {
    said["done"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|note| !note["risk"].is_null())
        .map(|note| text(&note["text"]))
        .collect()
}

#[test]
fn a_named_user_gets_its_number_and_a_program_keeps_its_capability() {
    let image = Image::usual().layer([program("app/server", "").capable(NET_BIND_SERVICE)]);
    let (said, spec, desk) = fixed(&image, &pod(json!({}), json!({"ports": [{"containerPort": 80}]})), RESTRICTED);
    let context = &spec["containers"][0]["securityContext"];
    assert_eq!((&context["runAsUser"], &context["capabilities"]["add"]), (&json!(1000), &json!(["NET_BIND_SERVICE"])));
    assert!(matches!(marked(&said)[..], [only] if only.contains("seccompProfile")), "{said}");
    assert_eq!(desk.findings(RESTRICTED), [""; 0]);
}

#[test]
fn without_the_image_a_mark_names_the_flag_that_would_decide_it() {
    let (said, ..) = fixed(&Image::usual(), &pod(json!({}), json!({})), "--level restricted");
    assert_eq!((marked(&said).len(), said.to_string().matches("--images or --pull").count()), (4, 3));
}

#[test]
fn an_image_that_needs_more_is_left_running_with_the_reason() {
    let pinging = Image::usual().layer([program("app/server", "").capable(NET_RAW)]);
    for (image, reason) in
        [(Image::usual().with("User", ""), "image will run as root"), (pinging, "operation not permitted")]
    {
        let (said, spec, _) = fixed(&image, &pod(json!({}), json!({})), "--images layout --level restricted");
        assert_eq!(spec, pod(json!({}), json!({}))["spec"]);
        assert!(
            [reason, "enforce=baseline"].iter().all(|words| text(&said["left"][0]["text"]).contains(words)),
            "{said}"
        );
    }
}

#[test]
fn the_assigned_uid_gets_an_empty_folder_and_the_port_sysctl() {
    let container =
        json!({"ports": [{"containerPort": 443}, {"containerPort": 80}], "securityContext": {"runAsUser": 1000}});
    let (_, spec, desk) = fixed(&Image::usual(), &pod(json!({}), container), OPENSHIFT);
    assert_eq!(
        spec["securityContext"]["sysctls"],
        json!([{"name": "net.ipv4.ip_unprivileged_port_start", "value": "80"}])
    );
    assert_eq!(
        spec["containers"][0]["volumeMounts"],
        json!([{"name": "web-var-cache-shop", "mountPath": "/var/cache/shop"}])
    );
    assert_eq!(desk.report(OPENSHIFT)["workloads"][0]["scc"]["policy"], "restricted-v2");
    assert_eq!(desk.findings(OPENSHIFT), [""; 0]);
}

#[test]
fn an_image_that_needs_its_own_user_gets_the_least_scc() {
    let full = Image::usual().layer([file("var/cache/shop/seed", "")]);
    let private = Image::usual().with("User", "").layer([program("app/server", "").mode(0o700)]);
    let cases = [
        (full, secured(json!({"runAsUser": 1000}), json!({})), "nonroot-v2", 1000),
        (private, pod(json!({}), json!({})), "anyuid", 0),
    ];
    for (image, pod, scc, uid) in cases {
        let (said, _, desk) = fixed(&image, &pod, OPENSHIFT);
        let workload = desk.report(OPENSHIFT)["workloads"][0].take();
        let container = &workload["containers"][0];
        assert_eq!(
            (&workload["scc"]["policy"], &container["uid"], &container["starts"]),
            (&json!(scc), &json!(uid), &json!(true))
        );
        assert!(said["done"].to_string().contains("container `web` w"), "{said}");
    }
}

#[test]
fn check_advises_what_fix_would_do_and_fix_names_what_it_cannot_cure() {
    let full = Image::usual().layer([file("var/cache/shop/seed", "")]);
    let report = Desk::with(&full, &secured(json!({"runAsUser": 1000}), json!({}))).report(OPENSHIFT);
    let refusal = report["findings"].as_array().unwrap().iter().find(|one| one["rule"] == "scc-refused").unwrap();
    assert!(text(&refusal["help"]).contains("`nonroot-v2`") && !text(&refusal["help"]).contains("remove"), "{refusal}");

    let run = Desk::with(&full, &pod(json!({}), json!({}))).run(&format!("fix pod.yaml {OPENSHIFT}"));
    assert!(run.status == 0 && run.stderr.contains("`/var/cache/shop`, and `fix` has no edit"), "{}", run.stderr);
}

#[test]
fn a_script_in_a_config_map_is_made_executable() {
    let container = json!({"command": ["/scripts/run"], "volumeMounts": [{"name": "v", "mountPath": "/scripts"}]});
    let pod = pod(json!({"volumes": [{"name": "v", "configMap": {"name": "scripts"}}]}), container);
    assert_eq!(Desk::with(&Image::usual(), &pod).container("--images layout")["starts"], false);
    let (_, spec, desk) = fixed(&Image::usual(), &pod, "--images layout");
    assert_eq!(spec["volumes"][0]["configMap"]["defaultMode"], 0o755);
    assert_eq!(desk.container("--images layout")["starts"], Value::Null);
}

#[test]
fn a_user_that_only_a_dockerfile_names_is_left_with_the_way_to_its_number() {
    let desk = Desk::new(&pod(json!({}), json!({})));
    desk.write("Dockerfile", "FROM scratch\nUSER shop\n");
    desk.write(".clearance.yaml", "version: 1\ndockerfiles: {registry.example/shop: Dockerfile}\n");
    let run = desk.run("fix pod.yaml --level restricted");
    assert!(run.stdout.is_empty() && run.stderr.contains("give `USER` a number"), "{}", run.stderr);
}
