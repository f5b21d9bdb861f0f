//! What the reader makes of files as people save them.
#![allow(clippy::unwrap_used, reason = "test helpers")]

use std::{fs, path::Path, sync::Arc};

use clearance_manifest::{Input, Reader, Reading, RenderProgram};
use clearance_model::{route, stray::Mistake};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

const POD: &str =
    "apiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec:\n  containers:\n  - name: web\n    image: web\n";

fn read(bytes: impl Into<Vec<u8>>) -> Reading {
    Reader::new("default").read(vec![], vec![Input::Bytes { name: "in".into(), bytes: bytes.into() }])
}

fn read_tree(files: &[(&str, &str)]) -> (tempfile::TempDir, Reading) {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let reading = Reader::new("default").read(vec![], vec![folder.path().into()]);
    (folder, reading)
}

fn only_error(bytes: impl Into<Vec<u8>>) -> String {
    let errors = read(bytes).errors;
    assert_eq!(errors.len(), 1, "{errors:?}");
    errors[0].to_string()
}

fn shares_host_pids(text: impl Into<Vec<u8>>) -> bool {
    let reading = read(text);
    assert_eq!(reading.errors, []);
    reading.objects.workloads[0].pod.spec.host_pid
}

#[test]
fn booleans_are_those_of_yaml_1_1() {
    for (word, value) in [("yes", true), ("On", true), ("Y", true), ("!!bool true", true), ("off", false), ("~", false)]
    {
        assert_eq!(shares_host_pids(format!("{POD}  hostPID: {word}\n")), value, "{word}");
    }
    assert_eq!(
        only_error(format!("{POD}  hostPID: 'true'\n")),
        "in:9: Pod `web`: spec.hostPID: expected a boolean, found a string"
    );
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let text = format!("# Zoë\n{POD}  hostPID: true");
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    let latin1 = text.chars().map(|character| character as u8).collect();
    for bytes in [
        format!("\u{feff}{text}").into(),
        text.replace('\n', "\r\n").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        latin1,
    ] {
        assert!(shares_host_pids(bytes));
    }
}

#[test]
fn a_byte_order_mark_between_joined_files_moves_no_place() {
    let reading = read(format!("{POD}---\n\u{feff}{POD}  hostname: \"é\"\n  hostPID: true\n"));
    let location = reading.sources.locate(&[&reading.objects.workloads[1].place(route!["spec", "hostPID"])]).remove(0);
    let excerpt = location.excerpt.unwrap();
    assert_eq!((location.line, &excerpt.text[excerpt.span.clone()]), (19, "hostPID: true"));
}

#[test]
fn a_first_character_near_the_byte_order_mark_is_text() {
    assert!(shares_host_pids(format!("\u{ff21}: &wide 1\n{POD}  hostPID: true\n")));
}

#[test]
fn a_large_stream_may_go_on_in_yaml_after_json() {
    let first = r#"{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}"#;
    assert!(shares_host_pids(format!(
        "{first}\n---\n{POD}  securityContext: {{}}\n  hostPID: true\n#{}",
        "x".repeat(2 << 20)
    )));
}

#[test]
fn a_merge_takes_its_place_in_the_order_of_keys() {
    let with = |rest: &str| format!("x: [&on {{hostPID: true}}, &off {{hostPID: false}}]\n{POD}{rest}");
    assert!(shares_host_pids(with("  <<: [*on, *off]\n")));
    assert!(!shares_host_pids(with("  <<: *on\n  hostPID: false\n")));
    assert!(shares_host_pids(with("  hostPID: false\n  <<: *on\n")));
    assert!(read(with("  <<: *on\n  hostPID: false\n")).objects.strays.is_empty());
    assert_eq!(read(with("  hostPID: false\n  <<: *on\n")).objects.strays.len(), 1);
}

#[test]
fn a_key_given_twice_is_found_in_json_too() {
    let pod = r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"},
        "spec": {"host\u0050ID": false, "containers": [{"name": "web"}],
        "hostPID": true}}"#;
    assert!(shares_host_pids(pod));
    let stray = &read(pod).objects.strays[0];
    assert_eq!((stray.key.as_str(), stray.origin.line), ("hostPID", 2));
    assert!(matches!(stray.mistake, Mistake::Repeated { winner } if winner.line == 3));
}

#[test]
fn stray_security_fields_name_the_right_one() {
    let cases = [
        ("  securityContext: {runAsNonroot: true}", "runAsNonRoot", None),
        ("  securityContext: {capabilities: {}}", "capabilities", Some("a container's `securityContext`")),
        ("    securityContext: {fsGroup: 1}", "fsGroup", Some("the pod's `securityContext`")),
        ("    privileged: true", "privileged", Some("a container's `securityContext`")),
        ("  hostPid: true", "hostPID", None),
        ("securityContext: {}", "securityContext", Some("the pod's `spec`")),
    ];
    for (line, field, belongs_in) in cases {
        assert_eq!(
            read(format!("{POD}{line}\n")).objects.strays[0].mistake,
            Mistake::NotHere { field, belongs_in },
            "{line}"
        );
    }
    assert!(
        read(format!("{POD}  hostname: a\n  hostAliases: []\n  setHostnameAsFQDN: true\n")).objects.strays.is_empty()
    );
}

#[test]
fn a_broken_document_hides_no_other() {
    let reading = read(format!(
        "{POD}---\nkind: Pod\n\tbad: 1\n---\napiVersion: v1\nkind: Pod\nmetadata: {{name: empty}}\n---\n{POD}"
    ));
    assert_eq!(reading.objects.workloads.iter().map(|pod| pod.origin.line).collect::<Vec<_>>(), [1, 17]);
    assert_eq!(reading.errors.iter().map(|error| error.line).collect::<Vec<_>>(), [Some(11), Some(13)]);
}

#[test]
fn text_that_kubectl_would_drop_or_refuse_is_an_error() {
    assert!(only_error(format!("{POD}...\n{POD}")).starts_with("in:10: "));
    assert!(only_error(format!("{POD}--- {{}}\n")).starts_with("in:9: invalid YAML document separator"));
    assert!(only_error("a: [!x, y]\n").contains("invalid YAML"));
    assert!(only_error("[1]").contains("put several objects into a `kind: List`"));
}

#[test]
fn scalars_are_refused_and_decoded_as_by_kubectl() {
    let refused = [(".inf", "infinity"), ("{path: /a?b}", "`?`"), (r#""a\/b""#, "escape"), ("!!binary a*", "base64")];
    for (value, words) in refused {
        let error = only_error(format!("{POD}  other: {value}\n"));
        assert!(error.starts_with("in:9: invalid YAML") && error.contains(words), "{error}");
    }
    for value in ["'.inf'", "/a?b", r#""a\\/b""#] {
        assert!(shares_host_pids(format!("{POD}  other: {value}\n  !!binary aG9zdFBJRA==: true\n")));
    }
}

#[test]
fn a_slip_in_the_kind_does_not_pass_unjudged() {
    for kind in ["pod", "POD", "Pod.", "Pods", "' Pod '", "Ｐｏｄ"] {
        assert!(only_error(POD.replace("Pod", kind)).contains("no matches for kind"), "{kind}");
    }
    assert!(
        only_error("apiVersion: rbac.authorisation.k8s.io/v1\nkind: Role\n")
            .ends_with("did you mean Role of rbac.authorization.k8s.io?")
    );
    assert_eq!(read(POD.replace("v1", "Core/v1")).objects.workloads.len(), 1);
    assert_eq!(
        read("apiVersion: batch.volcano.sh/v1alpha1\nkind: Job\n---\napiVersion: v1\nkind: Service\n").errors,
        []
    );
}

#[test]
fn limits_are_refused() {
    for open in ["[", "{\"a\":"] {
        assert!(only_error(format!("{{\"kind\":{}", open.repeat(100_000))).contains("nested deeper than the limit"));
    }
    let levels = (1..30).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
    assert!(only_error(format!("a0: &a0 x\n{}", levels.collect::<String>())).contains("aliases expand past the limit"));

    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(clearance_manifest::limits::INPUT_BYTES + 1).unwrap();
    assert_eq!(
        Reader::new("default").read(vec![], vec![huge.path().into()]).errors[0].message,
        "larger than the limit of 16 GiB"
    );
}

#[test]
fn a_directory_yields_its_manifests_and_names_what_needs_rendering() {
    let patch = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {hostPID: true}\n";
    let (folder, reading) = read_tree(&[
        ("app/pod.YAML", POD),
        (".k8s/pod.yml", POD),
        (".gitignore", "build/\n"),
        ("build/pod.yaml", POD),
        ("ci.yaml", "kind: pipeline\nsteps: []\n"),
        ("tsconfig.json", "{ // comment\n \"a\": ] }"),
        ("chart/Chart.yaml", "apiVersion: v2\nname: chart\n"),
        ("chart/templates/pod.yaml", "apiVersion: v1\nkind: {{ .Values.kind }}\n"),
        ("my overlay/kustomization.yaml", "patches: [{path: ../patch.yaml}]\n"),
        ("patch.yaml", patch),
    ]);
    assert_eq!((reading.objects.workloads.len(), reading.skipped, reading.errors), (2, 2, vec![]));
    let found: Vec<_> =
        reading.unrendered.iter().map(|one| (one.folder.strip_prefix(&folder).unwrap(), one.renderer)).collect();
    assert_eq!(found, [(Path::new("chart"), RenderProgram::Helm), (Path::new("my overlay"), RenderProgram::Kustomize)]);
    assert!(reading.unrendered[1].command().ends_with("/my overlay'"));
}

#[test]
fn a_cluster_service_version_yields_its_deployments_and_grants() {
    let reading = read(
        "apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: widgets.v1, namespace: placeholder}
spec:
  install:
    spec:
      clusterPermissions:
      - serviceAccountName: widgets
        rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]
      deployments:
      - name: manager
        spec: {template: {spec: {hostIPC: true, containers: [{name: manager, image: widgets}]}}}
",
    );
    let (objects, deployment) = (&reading.objects, &reading.objects.workloads[0]);
    assert_eq!((deployment.kind, deployment.namespace(), deployment.name()), ("Deployment", "default", "manager"));
    assert_eq!(reading.sources.locate(&[&deployment.pod_place(&route!["spec", "hostIPC"])])[0].line, 12);
    assert_eq!(objects.cluster_role_bindings[0].role_ref.name, objects.cluster_roles[0].name());
    assert_eq!(objects.cluster_role_bindings[0].subjects[0].name, objects.service_accounts[0].name());
}

#[test]
fn no_excerpt_shows_a_secret() {
    let secret =
        r#"{"apiVersion":"v1","kind":"Secret","metadata":{"name":"s"},"stringData":{"k":"hunter2","k":"hunter2"}}"#;
    let pod = r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"spec":{"containers":[{"name":"c"}],"hostPID":true}}"#;
    let reading = read(format!(r#"{{"apiVersion":"v1","kind":"List","items":[{secret},{pod},{secret}]}}"#));
    let (of_secret, of_pod) =
        (reading.objects.strays[0].place(route![]), reading.objects.workloads[0].place(route!["spec", "hostPID"]));
    let locations = reading.sources.locate(&[&of_secret, &of_pod]);
    assert_eq!(locations[0].excerpt, None);
    assert!(locations[1].excerpt.as_ref().unwrap().text.ends_with(r#""hostPID":true}},"#));
}

/// Pods that together are larger than what one core reads, with text that could mislead a splitter.
fn many_pods(count: usize) -> Vec<Value> {
    let pod = |index: usize| {
        json!({
            "metadata": {"name": format!("pod-{index}"), "annotations": {"note": format!("\\\"}}],\n- {}", "é".repeat(index % 700))}},
            "spec": {"containers": [{"name": "app", "image": "app"}], "hostPID": index.is_multiple_of(2)},
        })
    };
    (0..count).map(pod).collect()
}

#[test]
fn large_lists_give_every_item_in_order_with_its_line() {
    let pods = many_pods(3000);
    let list = json!({"apiVersion": "v1", "items": pods, "kind": "PodList"});
    let typed = |pod: &Value| format!(r#"{{"apiVersion":"v1","kind":"Pod",{}"#, &pod.to_string()[1..]);
    let entries = |prefix: &str| {
        pods.iter()
            .map(|pod| format!("{prefix}- metadata: {}\n{prefix}  spec: {}\n", pod["metadata"], pod["spec"]))
            .collect::<String>()
    };
    let texts = [
        serde_json::to_string_pretty(&list).unwrap(),
        list.to_string(),
        pods.iter().map(|pod| typed(pod) + "\n").collect(),
        pods.iter().map(|pod| format!("---\n{}\n", typed(pod))).collect(),
        format!("apiVersion: v1\nitems:\n{}kind: PodList\n", entries("")),
        format!("\u{feff}kind: PodList\napiVersion: v1\nitems:\n# all\n{}", entries("  ")).replace("\n  ", "\r\n  "),
    ];
    for text in texts {
        assert!(text.len() > 2 << 20);
        let reading = read(text.as_str());
        let workloads = &reading.objects.workloads;
        assert_eq!(reading.errors, []);
        assert!(workloads.iter().map(|pod| pod.name().to_owned()).eq((0..3000).map(|index| format!("pod-{index}"))));
        assert!(Arc::ptr_eq(&workloads[0].pod, &workloads[2998].pod) && workloads[0].pod != workloads[1].pod);
        let line = reading.sources.locate(&[&workloads[2999].place(route!["metadata", "name"])])[0].line;
        assert!(text.lines().nth(line as usize - 1).unwrap().contains("\"pod-2999\""));
    }
}

#[test]
fn the_items_of_a_large_list_may_share_anchors() {
    let item = |index: usize| format!("- metadata: {{name: pod-{index}}} # {}\n  spec: *spec\n", "x".repeat(999));
    let first = "- metadata: {name: first}\n  spec: &spec {containers: [{name: app}]}\n";
    let reading =
        read(format!("apiVersion: v1\nkind: PodList\nitems:\n{first}{}", (0..1500).map(item).collect::<String>()));
    assert_eq!((reading.objects.workloads.len(), reading.errors), (1501, vec![]));
}

#[test]
fn a_large_list_that_lacks_a_comma_is_an_error_and_repeats_no_item() {
    let items: Vec<_> = many_pods(3000).iter().map(Value::to_string).collect();
    let (before, after) = (items[..2].join(",\n"), items[2..].join(",\n"));
    let reading = read(format!(r#"{{"apiVersion":"v1","items":[{before}{}{after}],"kind":"PodList"}}"#, '\n'));
    assert_eq!(reading.objects.workloads.len(), 3000);
    assert_eq!(
        reading.errors.iter().map(ToString::to_string).collect::<Vec<_>>(),
        ["in:3: invalid JSON: expected `,` or `]`"]
    );
}

#[test]
fn a_large_list_that_is_cut_short_is_an_error() {
    let text = serde_json::to_string_pretty(&json!({"kind": "PodList", "apiVersion": "v1", "items": many_pods(2000)}))
        .unwrap();
    for cut in [text.len() - 1, text.len() - 4, text.len() - 100] {
        assert_ne!(read(&text.as_bytes()[..cut]).errors, [], "{cut}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_text_gives_an_object_or_an_error_inside_the_file(edits in prop::collection::vec((0..POD.len(), "[-:\\[\\]{},&*!|>'\"#?%<\\\\ \t\r\né.a0]{0,3}"), 1..4)) {
        let mut text = POD.as_bytes().to_vec();
        for (at, damage) in edits {
            text.splice(at.min(text.len())..(at + 1).min(text.len()), damage.bytes());
        }
        let lines = text.split(|byte| *byte == b'\n').count() as u32;
        let reading = read(text);
        prop_assert!(reading.reported_objects + reading.errors.len() > 0);
        prop_assert!(reading.errors.iter().all(|error| error.line.is_some_and(|line| (1..=lines).contains(&line))));
        let places: Vec<_> = reading.objects.workloads.iter().map(|pod| pod.place(route!["spec", "containers", 0usize, "image"])).collect();
        prop_assert!(reading.sources.locate(&places.iter().collect::<Vec<_>>()).iter().all(|location| location.line <= lines));
    }
}

/// A pod as a dump has it. Most draws differ only as replicas do.
fn replica() -> impl Strategy<Value = String> {
    let mostly = |usual: &'static [&'static str], rare: &'static [&'static str]| prop_oneof![12 => prop::sample::select(usual), 1 => prop::sample::select(rare)];
    let token = mostly(&["kube-api-access-a", "kube-api-access-bb"], &["kube-api-access", "other"]);
    let mount = mostly(&[""], &["kube-api-access-a", "other"]);
    let image = mostly(&["app"], &["app:2", "kube-api-access-a"]);
    let (profile, key) = (mostly(&["runtime/default"], &["unconfined"]), mostly(&["hostPID"], &["hostPid"]));
    (token, mount, image, profile, key, mostly(&["Pod"], &["Job"]), 0..200_u8).prop_map(
        |(token, mount, image, profile, key, kind, number)| {
            let mounts = json!([{"name": if mount.is_empty() { token } else { mount }}]);
            let spec = json!({
                "containers": [{"name": "app", "image": image, "volumeMounts": mounts}],
                key: true,
                "nodeName": if number == 0 { json!(0) } else { json!(format!("node-{number}")) },
                "volumes": [{"name": token, "projected": {}}],
            });
            let annotations = json!({"seccomp.security.alpha.kubernetes.io/pod": profile});
            let metadata = json!({"name": format!("app-{number}"), "annotations": annotations});
            json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec}).to_string()
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_pod_reads_the_same_after_its_replica_as_alone(pods in prop::collection::vec(replica(), 6)) {
        let summary = |readings: Vec<Reading>| {
            let workloads = readings.iter().flat_map(|one| &one.objects.workloads).map(|one| format!("{:?} {:?}", one.meta, one.body));
            let strays = readings.iter().flat_map(|one| &one.objects.strays).map(|one| one.name().to_owned());
            let errors = readings.iter().flat_map(|one| &one.errors).map(|error| error.message.clone());
            workloads.chain(strays).chain(errors).collect::<Vec<_>>()
        };
        prop_assert_eq!(summary(vec![read(pods.join("\n---\n"))]), summary(pods.into_iter().map(read).collect()));
    }
}
