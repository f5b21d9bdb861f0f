//! What a stranger's repository cannot make `clearance` do.

use std::net::TcpListener;

use clearance_testkit::test;

use super::*;

const OUTSIDE: [(&str, &str); 5] = [
    (
        "../outside/pod.yaml",
        "{apiVersion: v1, kind: Pod, metadata: {name: canary}, spec: {containers: [{name: a, image: a}]}}",
    ),
    ("../outside/base/kustomization.yaml", "configMapGenerator: [{name: canary, literals: [a=b]}]"),
    ("../outside/chart/Chart.yaml", "{apiVersion: v2, name: far, version: 1.0.0}"),
    ("../outside/chart/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: canary}}"),
    ("../outside/values.yaml", "canary: true"),
];

#[test]
fn a_path_that_leads_out_is_an_error_that_names_it() {
    let plugin = "echo \"generators: ['{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, Files: [$PWD/../outside/values.yaml]}']\"";
    let parameter = "  source: {repoURL: 'https://git.test/shop', path: charts/web, helm: {valueFiles: [../../../outside/values.yaml]}}\n";
    let ways = [
        "ln -s ../outside/pod.yaml pod.yaml".to_owned(),
        "ln -s ../../../outside/values.yaml charts/web/file.txt".into(),
        "ln -s ../../../outside charts/web/folder".into(),
        "echo 'Resources: [../outside/base]' > kustomization.yaml".into(),
        "ln -s ../outside link && echo 'resources: [absent/../link/base]' > kustomization.yaml".into(),
        "echo \"configMapGenerator: [{name: a, files: [$PWD/../outside/values.yaml]}]\" > kustomization.yaml".into(),
        format!("{plugin} > kustomization.yaml"),
        "echo '{helmGlobals: {chartHome: ../outside}, helmCharts: [{name: chart}]}' > kustomization.yaml".into(),
        "echo 'dependencies: [{name: far, version: 1.0.0, repository: \"file://../../../outside/chart\"}]' >> charts/web/Chart.yaml".into(),
        "echo '{version: 1, defaults: {with: [../outside/pod.yaml]}}' > .clearance.yaml".into(),
        "ln -s ../outside/values.yaml .clearance.yaml".into(),
        format!("echo '{}' > application.yaml", application(parameter)),
    ];
    for way in ways {
        let repository = Repository::with_chart("{}", &OUTSIDE);
        let run = repository.shell(&format!(
            "git init -q && git remote add origin https://git.test/shop && {way} && clearance check -v . 2>&1"
        ));
        assert!(run.status == 2 && !run.stdout.contains("canary"), "{way}\n{}", run.stdout);
        assert_says(&run.stdout, &["/outside", "is outside the repository"]);
        assert!(!repository.run("check . --allow-path ../outside").stderr.contains("outside the repository"), "{way}");
    }
}

#[test]
fn neither_a_tracked_link_nor_gits_own_folder_is_in_bounds() {
    let repository = Repository::with_chart("{}", &OUTSIDE);
    repository.shell("ln -s ../outside deploy && ln -s ../../.git/config charts/web/config").expect_success();
    assert_eq!(repository.run("check deploy/pod.yaml").status, 0);
    repository.commit();
    assert_says(&repository.run("check deploy/pod.yaml").stderr, &["goes through a link in the repository"]);
    assert_says(&repository.run("check charts").stderr, &[".git/config", "is outside the repository"]);
}

#[test]
fn no_word_of_a_kustomization_reaches_helm_as_a_flag() {
    let kustomization =
        "{helmGlobals: {configHome: home}, helmCharts: [{name: web, releaseName: --post-renderer=mark}]}";
    let plugin = "{apiVersion: v1, type: postrenderer/v1, name: mark, version: 1.0.0, runtime: subprocess, runtimeConfig: {platformCommand: [{command: touch, args: [$MARK]}]}}";
    let repository = Repository::with_chart(
        "{}",
        &[("kustomization.yaml", kustomization), ("home/.data/plugins/mark/plugin.yaml", plugin)],
    );
    let run = repository.shell("MARK=$PWD/ran clearance check .; test ! -e ran");
    assert_says(&run.stderr, &["release name"]);
    run.expect_success();
}

#[test]
fn nothing_is_fetched_without_pull() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/a.yaml", listener.local_addr().unwrap());
    let schema = format!(r#"{{"$schema": "{address}", "properties": {{"securityContext": {{"$ref": "{address}"}}}}}}"#);
    let repository = Repository::with_chart("{}", &[("charts/web/values.schema.json", &schema)]);
    for (name, fields) in [
        ("a", "Resources: [URL]"),
        ("b", "patcheſ: [{PATH: URL}]"),
        ("c", "helmCharts: [{name: web, valuesFile: URL}]"),
    ] {
        repository.write(&[(&format!("{name}/kustomization.yaml"), &fields.replace("URL", &address))]);
    }
    let report = repository.run("check -o json").json();
    assert_eq!((verdicts(&report).len(), said(&report, "not-judged").len()), (1, 3));
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

fn with_fake_helm(script: &str) -> Repository {
    let repository = Repository::with_chart(
        "{}",
        &[("release.yaml", &release("")), ("../fake/helm", &format!("#!/bin/sh\n{script}\n"))],
    );
    repository.shell("chmod +x ../fake/helm && mkdir ../tmp").expect_success();
    repository
}

const FAKE: &str = "export PATH=$PWD/../fake:$PATH TMPDIR=$PWD/../tmp CHILD=$PWD/../child;";

#[test]
fn a_renderer_that_hangs_or_is_killed_fails_the_run() {
    for (script, words) in [("sleep 600", "did not end within 1 s"), ("kill -KILL $$", "it was killed")] {
        let run = with_fake_helm(script).shell(&format!("{FAKE} clearance check --timeout 1"));
        assert_eq!(run.status, 2);
        assert_says(&run.stderr, &[words]);
    }
}

#[test]
fn a_signal_leaves_no_child_and_no_file() {
    let repository = with_fake_helm("sleep 600 & echo $! > \"$CHILD\"; wait");
    let stop = "clearance check & until [ -s $CHILD ]; do sleep 0.1; done; kill $!; wait $!; echo $?; ls -A $TMPDIR";
    assert_eq!(repository.shell(&format!("{FAKE} {stop}")).stdout, "143\n");
    let is_gone = || !repository.shell("ps -o stat= -p $(cat ../child)").stdout.trim().starts_with(['R', 'S']);
    clearance_testkit::wait_until("the grandchild is gone", is_gone);
}

#[test]
fn what_deploys_itself_is_rendered_once() {
    let six: String = (0..6).map(|number| flux_kustomization(&format!("k{number}"), "  path: cluster\n")).collect();
    let repository = Repository::new(&[("cluster/all.yaml", &six), ("cluster/web.yaml", WEB)]);
    assert_eq!(verdicts(&repository.check("")).len(), 1);

    let chart = |own, other| {
        format!(
            "{{apiVersion: v2, name: {own}, version: 1.0.0, dependencies: [{{name: {other}, repository: 'file://../{other}'}}]}}"
        )
    };
    let repository = Repository::new(&[("a/Chart.yaml", &chart("a", "b")), ("b/Chart.yaml", &chart("b", "a"))]);
    assert_says(&repository.run("check a").stderr, &["its dependencies form a circle: a → b → a"]);
}

#[test]
fn a_patch_reaches_only_its_own_workload() {
    let repository = Repository::new(&[
        ("base/web.yaml", &web_with("runAsUser: 1001")),
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("a/kustomization.yaml", "{namePrefix: a-, resources: [../base]}"),
        (
            "b/kustomization.yaml",
            "{namePrefix: b-, resources: [../base], commonAnnotations: {waive.clearance.dev/scc-refused: granted by hand}}",
        ),
        ("top/kustomization.yaml", "namePrefix: top-\nresources:\n  - ../a\n  - ../b\n"),
    ]);
    repository.run("fix top --platform openshift --write").expect_success();
    let built = repository.shell("kustomize build top").expect_success();
    assert_eq!(
        built.split("---").map(|one| (one.contains("top-a-web"), one.contains("runAsUser"))).collect_vec(),
        [(true, false), (false, true)]
    );
}
