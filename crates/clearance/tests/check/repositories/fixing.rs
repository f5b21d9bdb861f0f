use clearance_testkit::test;

use super::*;
use crate::documentation::root;

const FIXED_USER: &str = "securityContext:\n  # The image's user.\n  runAsUser: 1001\n  readOnlyRootFilesystem: true\n";

impl Repository {
    /// Fixes the files, after which `check` passes and nothing is left to do.
    #[track_caller]
    fn fix(&self, flags: &str) {
        assert_eq!(self.run(&format!("check {flags}")).status, 1);
        self.run(&format!("fix --write {flags}")).expect_success();
        self.run(&format!("check {flags}")).expect_success();
        assert_eq!(self.run(&format!("fix {flags}")).expect_success(), "");
    }
}

#[test]
fn the_least_values_are_printed_and_what_none_reaches_gets_a_patch_that_works() {
    let repository = Repository::with_chart(FIXED_USER, &[]);
    let values = repository.run("fix charts/web --platform openshift -o values").expect_success();
    assert_eq!(values, "securityContext:\n  runAsUser: null\n");

    repository.write(&[("charts/web/templates/fixed.yaml", &web_with("runAsUser: 7"))]);
    let run = repository.run("fix charts/web --platform openshift -o values");
    assert_says(
        &run.stderr,
        &["no value reaches this: remove `securityContext.runAsUser`", "0 admitted before and 1 after"],
    );
    let comments = run.stdout.strip_prefix(&values).unwrap().lines().skip(1).map(|line| &line[2..]).join("\n");
    repository.write(&[
        ("values.yaml", &run.stdout),
        ("out/kustomization.yaml", &format!("resources: [all.yaml]\n{comments}\n")),
    ]);
    repository.shell("helm template charts/web --values values.yaml > out/all.yaml").expect_success();
    assert_eq!((run.status, repository.run("check out --platform openshift").status), (1, 0));
}

#[test]
fn a_package_s_values_are_printed_and_cannot_be_written() {
    let repository = Repository::with_chart(FIXED_USER, &[]);
    repository.shell("helm package charts/web && rm -r charts").expect_success();
    assert_says(&repository.run("fix --platform openshift -o values").expect_success(), &["runAsUser: null"]);
    let run = repository.run("fix --platform openshift --write");
    assert!(
        run.status == 1 && run.stderr.contains("is a package") && !run.stderr.contains("No value"),
        "{}",
        run.stderr
    );
}

#[test]
fn a_value_is_found_by_its_content_as_a_switch_or_in_a_list() {
    let listed = "sidecars:\n  - name: mesh\n    image: mesh\n    securityContext: {}\n";
    let cases = [
        ("runAsUser: {{ .Values.uid }}", "port: 1001\nuid: 1001\n", "uid: null\n"),
        ("{{ if not .Values.openshift }}runAsUser: 7{{ end }}", "openshift: false\n", "openshift: true\n"),
        (
            "{{ if .Values.securityContext.enabled }}runAsUser: 7{{ end }}",
            "securityContext: {enabled: true}\n",
            "securityContext:\n  enabled: false\n",
        ),
        ("{}\n        {{- toYaml .Values.sidecars | nindent 8 }}", &listed.replace("{}", "{runAsUser: 7}"), listed),
    ];
    for (setting, values, expected) in cases {
        let repository = Repository::with_chart(values, &[]);
        repository.write(&[("charts/web/templates/web.yaml", &web_with(setting))]);
        assert_eq!(repository.run("fix --platform openshift -o values").expect_success(), expected);
    }
}

#[test]
fn what_a_schema_refuses_does_not_hide_what_it_allows() {
    let schema = r#"{"properties": {"securityContext": {"properties": {"capabilities": false}}}}"#;
    let repository = Repository::with_chart("securityContext: {}\n", &[("charts/web/values.schema.json", schema)]);
    let run = repository.run("fix --level restricted -o values");
    assert_says(&run.stdout, &["\n  allowPrivilegeEscalation: false\n", "securityContext/capabilities"]);
}

#[test]
fn an_application_s_parameter_gives_way_and_a_flag_is_named() {
    let repository = Repository::with_chart("securityContext: {}\n", &[]);
    let run = repository.run("fix --write --platform openshift --set securityContext.runAsUser=5");
    assert_says(&run.stderr, &["`--set` wins", "0 files changed"]);

    let source = "  source:\n    repoURL: https://git.example/shop\n    path: charts/web\n    helm:\n      parameters:\n        \
        - {name: securityContext.runAsUser, value: '5'}\n        - {name: replicas, value: '2'}\n";
    repository.write(&[("app.yaml", &application(source))]);
    repository.fix("--platform openshift");
    assert_says(&repository.read("app.yaml"), &["name: replicas"]);
}

#[test]
fn a_value_that_a_library_reads_is_its_user_s() {
    let body = web_with("{{- toYaml .Values.securityContext | nindent 12 }}");
    let repository = Repository::new(&[
        ("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n"),
        ("web/templates/all.yaml", "{{ include \"all\" . }}"),
        ("web/charts/common/Chart.yaml", "apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library\n"),
        ("web/charts/common/templates/_all.tpl", &format!("{{{{ define \"all\" }}}}{body}{{{{ end }}}}")),
    ]);
    assert!(repository.run("fix --level restricted -o values").expect_success().starts_with("securityContext:"));
}

#[test]
fn a_local_chart_s_own_values_are_edited() {
    let repository = Repository::with_chart(FIXED_USER, &[]);
    repository.fix("--platform openshift");
    assert_eq!(repository.read("charts/web/values.yaml"), FIXED_USER.replace("  runAsUser: 1001\n", ""));
}

#[test]
fn a_release_gets_values_and_a_post_renderer_for_the_rest() {
    let files = [
        ("release.yaml", &*release("")),
        ("charts/web/templates/fixed.yaml", &web_with("runAsUser: 7").replace("web", "jobs")),
    ];
    let repository = Repository::with_chart(FIXED_USER, &files);
    repository.fix("--platform openshift");
    assert_says(
        &repository.read("release.yaml"),
        &["  values:\n    securityContext:\n      runAsUser: null\n", "postRenderers:"],
    );
    assert_eq!(repository.read("charts/web/values.yaml"), FIXED_USER);
}

#[test]
fn an_application_s_values_stay_a_string_with_its_comments() {
    let source = "  source:\n    repoURL: https://git.example/shop\n    path: charts/web\n    helm:\n      values: |\n        \
        # Ours.\n        securityContext:\n          runAsUser: 1001\n";
    let repository = Repository::with_chart("", &[("app.yaml", &application(source))]);
    repository.fix("--level restricted");
    assert_says(&repository.read("app.yaml"), &[source, "          allowPrivilegeEscalation: false\n"]);
}

#[test]
fn an_overlay_gets_a_patch_and_a_grant_and_its_base_stays() {
    let base = format!("{}      hostPID: true\n", web_with("runAsUser: 1001"));
    let repository = Repository::new(&[
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("base/web.yaml", &base),
        ("prod/kustomization.yaml", "namespace: shop\nnamePrefix: prod-\nresources: [../base, jobs.yaml]\n"),
        ("prod/jobs.yaml", &web_with("runAsUser: 7").replace("web", "jobs")),
    ]);
    repository.fix("prod --platform openshift");
    assert_eq!(repository.read("base/web.yaml"), base);
    assert!(!repository.read("prod/jobs.yaml").contains("runAsUser"));
    assert_says(&repository.read("prod/kustomization.yaml"), &["op: remove", "clearance-grants.yaml"]);
    assert_says(&repository.read("prod/clearance-grants.yaml"), &["hostaccess"]);
}

#[test]
fn a_release_that_clusters_share_is_patched_in_the_overlay() {
    let files = [
        ("base/kustomization.yaml", "resources: [release.yaml]\n"),
        ("base/release.yaml", &*release("")),
        ("prod/kustomization.yaml", "resources: [../base]\n"),
    ];
    let repository = Repository::with_chart("", &files);
    repository.fix("prod --level restricted");
    assert_eq!(repository.read("base/release.yaml"), release(""));
}

#[test]
fn a_folder_that_two_kustomizations_deploy_is_patched_in_the_one_that_needs_it() {
    let both =
        ["dev", "prod"].map(|name| flux_kustomization(name, &format!("  path: app\n  targetNamespace: {name}\n")));
    let namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: prod, labels: {pod-security.kubernetes.io/enforce: restricted}}\n";
    let repository =
        Repository::new(&[("flux.yaml", &both.concat()), ("namespace.yaml", namespace), ("app/web.yaml", WEB)]);
    repository.fix("");
    assert_eq!(
        (repository.read("app/web.yaml"), repository.read("flux.yaml").matches("patches:").count()),
        (WEB.into(), 1)
    );
}

#[test]
fn an_error_that_no_file_can_cure_fails_the_fix() {
    let repository = Repository::with_chart("securityContext: {privileged: true}\n", &[]);
    let run = repository.run("fix --write --level baseline");
    assert_eq!(run.status, 1);
    assert_says(&run.stderr, &["left Deployment", "privileged"]);
}

#[test]
fn helm_runs_the_plugin_as_a_post_renderer() {
    let repository = Repository::with_chart(FIXED_USER, &[]);
    repository.shell(&format!("helm plugin install '{}'", root().join("packaging/helm").display())).expect_success();
    let line = "helm template charts/web --post-renderer clearance --post-renderer-args --platform=openshift";
    let rendered = repository.shell(line).expect_success();
    assert!(rendered.contains("readOnlyRootFilesystem") && !rendered.contains("runAsUser"), "{rendered}");
}
