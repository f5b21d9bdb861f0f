//! `fix`.

use std::{fs, path::Path, process::Command};

use clearance_manifest::{objects_in, to_yaml};
use clearance_testkit::{kubectl, test};
use serde_json::{Value, json};

use crate::{
    clearance, deployment, namespace, pod, report, stream,
    support::{advice, fix, random::random_pods},
};

const OPENSHIFT: &str = "--platform openshift";

fn fixed(flags: &str, objects: &[Value]) -> Vec<Value> {
    objects_in(&fix(flags, &stream(objects)).stdout)
}

fn host_path() -> Value {
    json!({"volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}]})
}

fn run_in(folder: &Path, program: impl AsRef<Path>, arguments: &str) -> String {
    let output = Command::new(program.as_ref()).args(arguments.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_workload_that_needs_a_lower_level_is_not_hardened_and_its_namespace_is_relabelled() {
    let restricted = namespace(json!({"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}));
    let result = fixed("", &[restricted, deployment(host_path())]);
    assert_eq!(
        result,
        [namespace(json!({"labels": {"pod-security.kubernetes.io/enforce": "privileged"}})), deployment(host_path())]
    );

    let run = fix("--level restricted", &stream(&[deployment(host_path())]));
    assert_eq!((run.status, run.stdout), (1, stream(&[deployment(host_path())])));
    assert!(
        run.stderr.contains("kubectl label --overwrite namespace shop pod-security.kubernetes.io/enforce=privileged"),
        "{}",
        run.stderr
    );
}

#[test]
fn only_safe_leaves_out_the_edits_that_are_marked() {
    let input = stream(&[pod(json!({"securityContext": {"runAsUser": 1000}}))]);
    assert!(
        fix("--level restricted", &input)
            .stderr
            .contains("(may change behaviour: the program loses default capabilities")
    );
    let safe = objects_in(&fix("--level restricted --only-safe", &input).stdout);
    assert_eq!(safe, [pod(json!({"securityContext": {"runAsUser": 1000, "runAsNonRoot": true}}))]);
}

#[test]
fn an_edit_is_preferred_to_a_wider_scc() {
    assert_eq!(fixed(OPENSHIFT, &[pod(json!({"securityContext": {"runAsUser": 1000}}))]), [pod(json!({}))]);
    let result = fixed(OPENSHIFT, &[pod(json!({"hostNetwork": true, "securityContext": {"runAsUser": 1000}}))]);
    assert_eq!(
        (&result[0], &result[1]["rules"][0]["resourceNames"]),
        (&pod(json!({"hostNetwork": true})), &json!(["hostnetwork-v2"]))
    );
}

#[test]
fn a_grant_moves_no_other_workload_to_another_scc() {
    let result = fixed(OPENSHIFT, &[deployment(json!({"securityContext": {"runAsUser": 0}})), pod(json!({}))]);
    let workloads = &report(OPENSHIFT, &result)["workloads"];
    assert_eq!([0, 1].map(|position| &workloads[position]["scc"]["policy"]), ["anyuid", "restricted-v2"]);
}

#[test]
fn a_custom_scc_admits_the_pod_and_not_a_wider_one() {
    let mut result = fixed("--platform openshift --custom-scc", &[pod(host_path())]);
    assert_eq!(report(OPENSHIFT, &result)["workloads"][0]["scc"]["policy"], "shop-web");
    result[0]["spec"]["volumes"][0] = json!({"name": "files", "nfs": {"server": "files", "path": "/"}});
    assert_eq!(report(OPENSHIFT, &result)["workloads"][0]["admitted"], false);
}

#[test]
fn fs_group_on_a_shared_volume_becomes_a_supplemental_group() {
    let volumes = json!([{"name": "share", "flexVolume": {"driver": "fstab/cifs"}}]);
    let containers =
        json!([{"name": "web", "image": "web", "volumeMounts": [{"name": "share", "mountPath": "/share:z"}]}]);
    let result =
        fixed("", &[pod(json!({"securityContext": {"fsGroup": 2000}, "volumes": volumes, "containers": containers}))]);
    assert_eq!(result[0]["spec"]["securityContext"], json!({"supplementalGroups": [2000]}));
    assert_eq!(result[0]["spec"]["containers"][0]["volumeMounts"][0]["mountPath"], "/share");
}

#[test]
fn every_workload_ends_admitted_or_listed_and_a_second_run_changes_nothing() {
    let input = random_pods(120);
    for flags in ["--level restricted", OPENSHIFT, "--platform openshift --custom-scc"] {
        let run = fix(flags, &input);
        assert!(!run.stderr.contains("left as it is"), "{flags}: {}", run.stderr);
        let report = report(flags.trim_end_matches("--custom-scc"), &objects_in(&run.stdout));
        let refused: Vec<_> =
            report["workloads"].as_array().unwrap().iter().filter(|workload| workload["admitted"] != true).collect();
        assert!(refused.len() < 70, "{flags}: {} are refused", refused.len());
        for workload in refused {
            assert!(
                run.stderr.contains(&format!("left Pod shop/{} ", workload["name"].as_str().unwrap())),
                "{flags}: {workload}"
            );
        }
        assert_eq!(run.stdout.matches("# kept").count(), input.matches("# kept").count());
        assert!(fix(flags, &run.stdout).stdout == run.stdout, "{flags}");
    }
}

#[cfg(unix)]
#[test]
fn git_applies_the_diff_and_write_does_the_same() {
    use std::os::unix::fs::PermissionsExt;
    let secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {key: hunter2}\n---\n";
    let refused = to_yaml(&pod(json!({"securityContext": {"runAsUser": 1000}})));
    let files = [
        ("a plain\tzoë.yaml", format!("\u{feff}{}", refused.trim_end().replace('\n', "\r\n"))),
        ("secret.yaml", format!("{secret}{refused}{secret}")),
        ("grant.json", format!("{:#}\n", deployment(host_path()))),
    ];
    let [patched, written] = [(); 2].map(|()| {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        fs::set_permissions(folder.path().join("secret.yaml"), fs::Permissions::from_mode(0o640)).unwrap();
        folder
    });
    let program = env!("CARGO_BIN_EXE_clearance");
    let diff = run_in(patched.path(), program, "fix --platform openshift");
    assert!(!diff.contains("hunter2"), "{diff}");
    fs::write(patched.path().join("patch"), &diff).unwrap();
    run_in(patched.path(), clearance_testkit::installed("git"), "apply patch");
    run_in(written.path(), program, "fix --platform openshift --write");
    for name in files.iter().map(|(name, _)| *name).chain(["grant.grants.yaml"]) {
        assert_eq!(
            fs::read(patched.path().join(name)).unwrap(),
            fs::read(written.path().join(name)).unwrap(),
            "{name}"
        );
    }
    run_in(written.path(), program, "check --platform openshift");
    assert_eq!(fs::metadata(written.path().join("secret.yaml")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn write_keeps_utf_16() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let utf16 =
        |pod: Value| format!("\u{feff}{}", to_yaml(&pod)).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    fs::write(&file, utf16(pod(json!({"securityContext": {"runAsUser": 1000}})))).unwrap();
    assert_eq!(clearance(&["fix", file.path().to_str().unwrap(), "--platform=openshift", "--write"], "").status, 0);
    assert_eq!(fs::read(&file).unwrap(), utf16(pod(json!({}))));
}

#[test]
fn kustomize_builds_the_component_into_admitted_workloads() {
    let folder = tempfile::tempdir().unwrap();
    let mut fields = host_path();
    fields["securityContext"] = json!({"seccompProfile": {"type": "Unconfined"}});
    fs::write(folder.path().join("app.yaml"), to_yaml(&deployment(fields))).unwrap();
    fs::write(folder.path().join("kustomization.yaml"), "resources: [app.yaml]\ncomponents: [cleared]\n").unwrap();
    run_in(
        folder.path(),
        env!("CARGO_BIN_EXE_clearance"),
        "fix app.yaml --platform openshift -o kustomize --out cleared",
    );
    let built = run_in(folder.path(), kubectl(), "kustomize .");
    assert_eq!(report(OPENSHIFT, &objects_in(&built))["workloads"][0]["scc"]["policy"], "hostmount-anyuid");
}

#[test]
fn pasted_refusals_of_pods_give_the_edit_or_the_grant() {
    let scc = r#"pods "web-" is forbidden: unable to validate against any security context constraint: [provider "anyuid": Forbidden: not usable by user or serviceaccount, "#;
    let user = format!(
        "{scc}provider restricted-v2: .containers[0].runAsUser: Invalid value: 65532: must be in the ranges: [1000700000, 1000709999]]"
    );
    assert!(advice(&user).contains("#   remove `securityContext.runAsUser` from the container"));
    let volume = json!({"message": format!(r#"{scc}spec.volumes[1]: Invalid value: "hostPath": hostPath volumes are not allowed to be used]"#)});
    assert_eq!(
        objects_in(&advice(&json!(volume.to_string()).to_string()))[0]["rules"][0]["resourceNames"],
        json!(["hostmount-anyuid"])
    );

    let standard = r#"violates PodSecurity "restricted:latest": unrestricted capabilities (containers "a", "b" must set securityContext.capabilities.drop=["ALL"])"#;
    let edits = advice(standard);
    assert!(
        edits.contains("set `securityContext.capabilities.drop: [ALL]`") && !edits.contains("runAsNonRoot"),
        "{edits}"
    );
    assert!(advice(&format!("{standard}, host namespaces (hostPID=true)")).contains("enforce=privileged"));
    assert_eq!(clearance(&["fix", "--from-error", "-"], "connection refused").status, 2);
}

#[test]
fn a_pasted_error_gives_the_same_advice_at_any_width_and_with_no_break_spaces() {
    let error = "Error creating: pods \"web-\" is forbidden: unable to validate against any security context constraint: \
        [provider restricted-v2: .spec.securityContext.fsGroup: Invalid value: []int64{1001}: 1001 is not an allowed group, \
        spec.containers[0].securityContext.runAsUser: Invalid value: 1001: must be in the ranges: [1000680000, 1000689999]]";
    let whole = advice(error);
    assert!(whole.contains("fsGroup") && whole.contains("runAsUser"), "{whole}");
    assert_eq!(advice(&error.replace(' ', "\u{a0}")), whole);
    for width in 60..=100 {
        let lines: Vec<_> = error.as_bytes().chunks(width).map(String::from_utf8_lossy).collect();
        assert_eq!(advice(&format!("{}\n{}", "-".repeat(84), lines.join("\n"))), whole, "at width {width}");
    }
    let unplaced = advice("violates PodSecurity \"baseline:latest\": hostPath volumes (volume \"boot\")");
    assert!(unplaced.contains("namespace NAMESPACE"), "{unplaced}");
}
