//! The exit status never passes what was not seen.

use clearance_testkit::test;

use super::*;

const NONE: [&str; 0] = [];

fn remote_release(values: &str) -> String {
    format!(
        "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {{name: vendor, namespace: shop}}\n\
         spec: {{url: 'https://charts.example'}}\n---\n{}  values: {values}\n",
        release("")
            .replace("charts/web", "web, version: 1.0.0")
            .replace("GitRepository, name: flux-system", "HelmRepository, name: vendor")
    )
}

#[test]
fn a_change_fails_only_if_it_reaches_what_is_not_judged() {
    let namespace = |level: &str| {
        format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {{pod-security.kubernetes.io/enforce: {level}}}}}}}"
        )
    };
    let repository = Repository::new(&[
        ("r.yaml", &remote_release("{a: 1}")),
        ("n.yaml", &namespace("baseline")),
        ("web.yaml", WEB),
    ]);
    assert_eq!((rules(&repository.check("")), repository.run("check").status), (vec!["error not-judged".into()], 1));
    repository.commit();
    repository.write(&[
        ("web.yaml", &WEB.replace("image: web", "image: new")),
        ("r.yaml", &remote_release("{a: 1} # words")),
    ]);
    assert_eq!(rules(&repository.check("--against HEAD")), NONE);
    repository.write(&[("n.yaml", &namespace("restricted"))]);
    assert_eq!(rules(&repository.check("--against HEAD")), ["error not-judged"]);
    repository.write(&[("n.yaml", &namespace("baseline")), ("r.yaml", &remote_release("{a: 2}"))]);
    assert_eq!(rules(&repository.check("--against HEAD")), ["error not-judged"]);
    repository.write(&[(".clearance.yaml", "{version: 1, rules: {not-judged: warning}}")]);
    assert_eq!(repository.run("check --against HEAD").status, 0);
}

#[test]
fn a_values_file_of_an_absent_chart_counts_as_a_change_to_it() {
    let sources = format!(
        "  sources:\n  - {{repoURL: 'https://charts.example', chart: web, targetRevision: 1.0.0, helm: {{valueFiles: [$own/prod.yaml]}}}}\n  \
         - {{repoURL: '{ORIGIN}', ref: own}}\n"
    );
    let repository = Repository::new(&[("app.yaml", &application(&sources)), ("prod.yaml", "a: 1")]).clone_of_origin();
    repository.commit();
    assert_eq!(rules(&repository.check("--against HEAD")), NONE);
    repository.write(&[("prod.yaml", "a: 2")]);
    assert_eq!(rules(&repository.check("--against HEAD")), ["error not-judged"]);
}

#[test]
fn each_environment_is_judged_apart_and_one_that_is_not_named_fails_a_change() {
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: {{ .Values.level }} }}}";
    let privileged = |level| format!("securityContext: {{privileged: true}}\nlevel: {level}\n");
    let repository = Repository::with_chart(
        "securityContext: {}\nlevel: baseline\n",
        &[
            ("charts/web/templates/namespace.yaml", namespace),
            ("charts/web/dev.yaml", &privileged("privileged")),
            ("charts/web/prod.yaml", "level: baseline\n"),
        ],
    );
    repository.shell("ln -s prod.yaml charts/web/ci-values.yaml").expect_success();
    repository.commit();
    repository.write(&[("charts/web/prod.yaml", &privileged("baseline"))]);
    let report = repository.check("--against HEAD");
    assert_says(&said(&report, "not-judged")[0], &["charts/web/prod.yaml:1", "no chart is rendered with this file"]);
    assert_eq!(rules(&report), ["error not-judged"]);

    let environments = "{dev: {values: [charts/web/dev.yaml]}, prod: {values: [charts/web/prod.yaml]}}";
    repository.write(&[(
        ".clearance.yaml",
        &format!("{{version: 1, charts: {{charts/web: {{namespace: shop, environments: {environments}}}}}}}"),
    )]);
    assert_eq!(verdicts(&repository.check("")), ["shop/release-name false", "shop/release-name true"]);
    assert_says(&said(&repository.check("--against HEAD"), "pod-security")[0], &["environment prod"]);
}

#[test]
fn what_would_fail_in_the_cluster_is_an_error_with_the_renderers_words() {
    let required = "{{ $_ := required \"name an image\" .Values.image }}";
    let repository =
        Repository::with_chart("", &[("charts/web/templates/needs.yaml", required), ("r.yaml", &release(""))])
            .clone_of_origin();
    assert_says(&said(&repository.check(""), "render-failed")[0], &["r.yaml:3", "name an image"]);
    // The value may be in the Secret.
    repository.write(&[("r.yaml", &release("  valuesFrom: [{kind: Secret, name: own, optional: true}]\n"))]);
    assert_says(&said(&repository.check(""), "not-judged")[0], &["name an image", "Secret `own`"]);

    for (path, file, words) in [("absent", "", "has no `absent`"), ("apps", "notes: [1]", "notes.yaml")] {
        let own = flux_kustomization("apps", &format!("  path: {path}\n"));
        let repository = Repository::new(&[
            ("cluster/apps.yaml", &own),
            ("cluster/absent/web.yaml", WEB),
            ("apps/notes.yaml", file),
        ])
        .clone_of_origin();
        assert_says(&said(&repository.check(""), "render-failed")[0], &[words]);
    }
}

#[test]
fn flux_leaves_out_what_sourceignore_names_from_the_root() {
    let files = [
        ("k.yaml", &*flux_kustomization("apps", "  path: apps\n")),
        ("apps/web.yaml", WEB),
        ("apps/notes.yaml", "a: 1"),
        (".sourceignore", "/apps/notes.yaml\n"),
    ];
    let repository = Repository::new(&files).clone_of_origin();
    assert_eq!(rules(&repository.check("")), NONE);
    repository.write(&[("apps/kustomization.yaml", "resources: [web.yaml]"), (".sourceignore", "web.yaml\n")]);
    assert_says(&said(&repository.check(""), "render-failed")[0], &["apps/web.yaml", "leaves out"]);
}

#[test]
fn an_unset_variable_fails_only_where_the_input_installs_a_strict_flux() {
    let own = flux_kustomization("apps", "  path: apps\n  postBuild: {substitute: {A: a}}\n");
    let repository =
        Repository::new(&[("k.yaml", &own), ("apps/web.yaml", &WEB.replace("image: web", "image: web${TAG}"))]);
    assert_eq!(rules(&repository.check("")), ["warning not-judged"]);
    for (version, expected) in [("v1.8.3", "warning not-judged"), ("v1.9.0", "error render-failed")] {
        let controller = WEB
            .replacen("name: web", "name: kustomize-controller", 1)
            .replace("image: web", &format!("image: flux:{version}"));
        repository.write(&[("flux.yaml", &controller)]);
        assert_eq!(rules(&repository.check("")), [expected]);
    }
}

#[test]
fn what_we_make_up_causes_no_error() {
    let service = |name: &str, address: &str| {
        format!(
            "apiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\nspec:\n  clusterIP: {address}\n  ports: [{{port: 80}}]\n"
        )
    };
    let own = flux_kustomization("apps", "  path: apps\n  postBuild: {substituteFrom: [{kind: Secret, name: own}]}\n");
    let long = service(&format!("{{{{ .Release.Name }}}}-{}", "a".repeat(55)), "None");
    let repository = Repository::with_chart(
        "",
        &[("k.yaml", &own), ("apps/s.yaml", &service("db", "${ADDRESS}")), ("charts/web/templates/s.yaml", &long)],
    );
    assert_eq!(rules(&repository.check("")), ["warning not-judged"]);
    assert_eq!(
        rules(&repository.check("--release-name of-twelve-long")),
        ["error invalid-object", "warning not-judged"]
    );
}

#[test]
fn an_app_of_apps_without_its_bootstrap_values_says_how_to_give_them() {
    let source = format!(
        "  source: {{repoURL: '{ORIGIN}', path: charts/web, helm: {{valueFiles: ['{{{{ .Values.stage }}}}.yaml']}}}}\n"
    );
    let repository = Repository::with_chart(
        "",
        &[
            ("charts/root/Chart.yaml", "{apiVersion: v2, name: root, version: 1.0.0}"),
            ("charts/root/templates/web.yaml", &application(&source)),
            ("charts/web/prod.yaml", "securityContext: {privileged: true}"),
        ],
    )
    .clone_of_origin();
    let report = repository.check("--level baseline");
    assert_says(&said(&report, "not-judged").join("\n"), &["Chart charts/root", "`stage`", "environments"]);
    assert!(rules(&report).iter().all(|one| one == "warning not-judged"), "{report}");
    repository.write(&[(
        ".clearance.yaml",
        "{version: 1, charts: {charts/root: {environments: {prod: {set: [stage=prod]}}}}}",
    )]);
    assert_eq!(verdicts(&repository.check("--level baseline")), ["shop/web false"]);
}
