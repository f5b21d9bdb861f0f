use clearance_testkit::test;

use super::*;

#[test]
fn a_kustomization_s_fields_shape_its_folder_which_is_not_judged_again() {
    let spec = "  path: ./app\n  targetNamespace: shop\n  components: [../debug]\n  postBuild:\n    substitute: {NAME: store}\n    \
        substituteFrom: [{kind: ConfigMap, name: settings}]\n  patches:\n    - target: {kind: Deployment}\n      \
        patch: '[{\"op\": \"add\", \"path\": \"/spec/template/spec/hostIPC\", \"value\": true}]'\n";
    let component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches:\n  - target: {kind: Deployment}\n    \
        patch: '[{\"op\": \"add\", \"path\": \"/spec/template/spec/hostPID\", \"value\": true}]'\n";
    let settings =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: flux-system}\ndata: {DEBUG: 'true'}\n";
    let repository = Repository::new(&[
        ("cluster/app.yaml", &flux_kustomization("app", spec)),
        ("cluster/settings.yaml", settings),
        ("app/web.yaml", &web_with("privileged: ${DEBUG}").replacen("name: web", "name: ${NAME}", 1)),
        ("debug/kustomization.yaml", component),
    ]);
    let report = repository.check("--level baseline");
    assert_eq!(verdicts(&report), ["shop/store false"]);
    assert_says(
        &report["workloads"][0]["podSecurity"]["violations"].to_string(),
        &["hostPID=true", "hostIPC=true", "privileged"],
    );
}

#[test]
fn a_release_takes_its_values_in_flux_s_order_and_is_post_rendered() {
    let spec = "  releaseName: store\n  targetNamespace: front\n  valuesFrom: [{kind: Secret, name: values}]\n  \
        values: {securityContext: {runAsUser: 2}}\n  postRenderers:\n    - kustomize:\n        patches:\n          \
        - {target: {kind: Deployment}, patch: '[{\"op\": \"add\", \"path\": \"/spec/template/spec/hostPID\", \"value\": true}]'}\n";
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: values, namespace: shop}\n\
        stringData: {values.yaml: 'securityContext: {runAsUser: 1, runAsGroup: 1}'}\n";
    let repository = Repository::with_chart("", &[("release.yaml", &release(spec))]);
    assert_says(
        &said(&repository.check(""), "not-judged")[0],
        &["release.yaml:3 ", "without the values in Secret `values`"],
    );

    repository.write(&[("secret.yaml", secret)]);
    let report = repository.check("release.yaml --with secret.yaml --level baseline");
    assert_eq!((verdicts(&report), said(&report, "not-judged")), (vec!["front/store false".into()], vec![]));
    let context = &report["workloads"][0]["securityContexts"]["containers"]["web"];
    assert_eq!(*context, serde_json::json!({"runAsUser": 2, "runAsGroup": 1}));
}

#[test]
fn a_value_from_a_secret_is_never_shown() {
    let secret =
        "---\napiVersion: v1\nkind: Secret\nmetadata: {name: values, namespace: shop}\nstringData: {token: hunter2}\n";
    let objects =
        release("  valuesFrom: [{kind: Secret, name: values, valuesKey: token, targetPath: token}]\n") + secret;
    let repository = Repository::with_chart("", &[("release.yaml", &objects)]);
    let template = WEB
        .replace("- name: web\n          image: web", "- {name: web, image: web, args: [--token={{ .Values.token }}]}");
    repository.write(&[("charts/web/templates/web.yaml", &template)]);
    for line in ["check", "check -o json", "fix", "fix -o values", "why deploy/web -o json", "why deploy/web --pod"] {
        let run = repository.run(&format!("{line} --level restricted"));
        assert!(
            run.status < 2 && !format!("{}{}", run.stdout, run.stderr).contains("hunter2"),
            "{line}: {}",
            run.stdout
        );
    }
    assert_says(&repository.run("why deploy/web --pod").stdout, &["--token=***"]);
}

#[test]
fn a_kustomization_s_fields_are_written_into_the_folder_s_own() {
    let spec = "  path: app\n  namePrefix: new-\n  components: [../jobs]\n  images: [{name: web, newTag: '2'}]\n";
    let own =
        "namespace: shop\nnamePrefix: old-\nresources: [linked/web.yaml]\nimages: [{name: web, newName: mirror/web}]\n";
    let repository = Repository::new(&[
        ("flux.yaml", &flux_kustomization("app", spec)),
        ("app/kustomization.yaml", own),
        ("shared/web.yaml", WEB),
        (
            "jobs/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]\n",
        ),
        ("jobs/a.yaml", &WEB.replace("web", "jobs")),
    ]);
    repository.shell("ln -s ../shared app/linked").expect_success();
    assert_eq!(verdicts(&repository.check("")), ["shop/new-jobs true", "shop/new-web true"]);
    assert_says(&repository.run("why deploy/new-web --pod").stdout, &["mirror/web:2"]);
    assert_eq!(repository.read("app/kustomization.yaml"), own);
}

#[test]
fn common_metadata_labels_a_namespace() {
    let spec = "  path: app\n  targetNamespace: shop\n  \
        commonMetadata: {labels: {pod-security.kubernetes.io/enforce: restricted}, annotations: {team: shop}}\n";
    let repository = Repository::new(&[
        ("flux.yaml", &flux_kustomization("app", spec)),
        ("app/namespace.yaml", "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n"),
        ("app/web.yaml", WEB),
    ]);
    assert_eq!(verdicts(&repository.check("")), ["shop/web false"]);
}

#[test]
fn values_files_take_the_place_of_the_chart_s_own() {
    let repository =
        Repository::with_chart("securityContext: {privileged: true}\n", &[("small.yaml", "replicas: 1\n")]);
    for (files, verdict) in [("small.yaml", "shop/web true"), ("charts/web/values.yaml, small.yaml", "shop/web false")]
    {
        let release = release("").replace("sourceRef:", &format!("valuesFiles: [{files}], sourceRef:"));
        repository.write(&[("release.yaml", &release)]);
        assert_eq!(verdicts(&repository.check("--level baseline")), [verdict]);
    }
}

#[test]
fn each_cluster_takes_its_own_artifact_and_its_own_variables() {
    let repository = Repository::new(&[
        ("apps/base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("apps/base/web.yaml", &web_with("privileged: ${DEBUG}")),
    ]);
    for (cluster, debug) in [("dev", true), ("prod", false)] {
        let spec =
            format!("  path: ./{cluster}\n  postBuild: {{substituteFrom: [{{kind: ConfigMap, name: settings}}]}}\n");
        let own = flux_kustomization("apps", &spec)
            .replace("GitRepository, name: flux-system", "ExternalArtifact, name: apps");
        let copies = ["base", cluster].map(|name| format!("{{from: '@own/apps/{name}/**', to: '@artifact/{name}/'}}"));
        let referred = format!(
            "apiVersion: source.extensions.fluxcd.io/v1beta1\nkind: ArtifactGenerator\nmetadata: {{name: all}}\nspec:\n  \
             sources: [{{alias: own, kind: GitRepository, name: flux-system}}]\n  artifacts: [{{name: apps, copy: [{}]}}]\n\
             ---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: settings}}\ndata: {{DEBUG: '{debug}'}}\n",
            copies.join(", ")
        );
        repository.write(&[
            (&format!("apps/{cluster}/kustomization.yaml"), &format!("namespace: {cluster}\nresources: [../base]\n")),
            (&format!("clusters/{cluster}/a.yaml"), &own),
            (&format!("clusters/{cluster}/b.yaml"), ""),
            (&format!("clusters/{cluster}/c.yaml"), &referred),
        ]);
    }
    let report = repository.check("--level baseline");
    assert_eq!(
        (verdicts(&report), said(&report, "not-judged")),
        (vec!["dev/web false".into(), "prod/web true".into()], vec![])
    );
}

#[test]
fn a_revision_that_the_checkout_does_not_build_on_is_not_judged_by_its_files() {
    let repository = Repository::new(&[("app/web.yaml", WEB)]);
    let git = "git -c user.name=a -c user.email=a@example.com";
    let history = format!(
        "git init -qb release/1 && git remote add origin git@git.example:shop.git && git add . && {git} commit -qm one \
         && git tag v1 && git checkout -qb tenant && {git} commit -qm two --allow-empty \
         && git update-ref refs/remotes/origin/trunk HEAD && git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/trunk \
         && git checkout -qb work release/1 && {git} commit -qm three --allow-empty && git tag v2"
    );
    repository.shell(&history).expect_success();
    for (revision, is_here) in [
        ("branch: main", true),
        ("branch: trunk", true),
        ("name: refs/heads/release/1", true),
        ("tag: v2", true),
        ("branch: tenant", false),
        ("branch: main, tag: v1", false),
    ] {
        let objects = format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\nmetadata: {{name: shop}}\n\
             spec: {{url: 'https://git.example/shop', ref: {{{revision}}}}}\n---\n\
             apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: app}}\n\
             spec: {{path: app, targetNamespace: shop, sourceRef: {{kind: GitRepository, name: shop}}}}\n"
        );
        repository.write(&[("sync.yaml", &objects)]);
        for remote in ["git@git.example:shop.git", "../mirror"] {
            repository.shell(&format!("git remote set-url origin {remote}")).expect_success();
            let (report, case) = (repository.check(""), format!("{revision} of {remote}"));
            assert_eq!(verdicts(&report), [if is_here { "shop/web true" } else { "default/web true" }], "{case}");
            assert_eq!(said(&report, "not-judged").concat().contains("builds on that revision"), !is_here, "{case}");
        }
    }
}
