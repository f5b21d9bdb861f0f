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
        &["release.yaml:3 ", "lacks the values in Secret `values`"],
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
