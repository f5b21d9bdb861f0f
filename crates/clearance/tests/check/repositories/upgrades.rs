//! What an upgrade of a chart or of the cluster changes.

use clearance_testkit::test;

use super::*;

#[test]
fn helm_installs_see_only_served_versions_and_argo_cd_sees_what_helm_template_offers() {
    let name = r#"{{ ternary "old" "new" (.Capabilities.APIVersions.Has "policy/v1beta1") }}-{{ .Capabilities.KubeVersion }}-{{ .Capabilities.KubeVersion.Minor }}"#;
    let repository = Repository::with_chart("", &[]);
    repository.write(&[("charts/web/templates/web.yaml", &WEB.replacen("name: web", &format!("name: {name}"), 1))]);
    assert_eq!(verdicts(&repository.check("--kube-version 1.25")), ["default/new-v1.25.0-25 true"]);
    assert_eq!(verdicts(&repository.check("--kube-version 1.24")), ["default/old-v1.24.0-24 true"]);
    repository.write(&[("app.yaml", &application(&format!("  source: {{repoURL: '{ORIGIN}', path: charts/web}}\n")))]);
    assert_eq!(verdicts(&repository.check("--kube-version 1.25")), ["shop/old-v1.25.0-25 true"]);
}

#[test]
fn what_only_an_upgrade_renders_is_judged_once_beside_the_install() {
    let job = format!(
        "{{{{ if .Release.IsUpgrade }}}}\n{}{{{{ end }}}}",
        web_with("privileged: true").replacen("name: web", "name: migrate", 1)
    );
    let repository = Repository::with_chart("", &[("charts/web/templates/job.yaml", &job), ("r.yaml", &release(""))]);
    assert_eq!(verdicts(&repository.check("--level baseline")), ["shop/migrate false", "shop/web true"]);
}

#[test]
fn a_change_names_what_it_removes_and_fix_mends_slips() {
    let service = "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n  labels: {tier: 1}\nspec:\n  ports: [{port: 80, protocol: tcp}]\n";
    let repository = Repository::new(&[("web.yaml", WEB), ("service.yaml", service)]);
    repository.commit();
    repository.run("fix --write").expect_success();
    assert_says(&repository.read("service.yaml").replace('"', "'"), &["tier: '1'", "protocol: TCP"]);
    repository.shell("rm web.yaml").expect_success();
    let removed = &repository.check("--against HEAD")["removed"][0];
    assert_eq!([&removed["name"], &removed["file"]], ["web", "web.yaml"]);
}

#[test]
fn among_alternatives_each_object_is_an_update_of_its_own_earlier_self() {
    let overlay = "resources: [../base]";
    let source = format!("  source: {{repoURL: '{ORIGIN}', path: charts/web}}\n");
    let repository = Repository::with_chart(
        "",
        &[
            ("base/kustomization.yaml", "resources: [web.yaml]"),
            ("base/web.yaml", WEB),
            ("dev/kustomization.yaml", overlay),
            ("prod/kustomization.yaml", overlay),
            ("eu/app.yaml", &application(&source)),
            ("us/app.yaml", &application(&source)),
        ],
    )
    .clone_of_origin();
    repository.commit();
    repository.shell("sed -i.old 's/app: web/app: store/' base/web.yaml charts/web/templates/web.yaml && rm base/*.old charts/web/templates/*.old").expect_success();
    for (paths, expected) in [("", 4), ("dev/ ./prod", 2)] {
        assert_eq!(said(&repository.check(&format!("{paths} --against HEAD")), "immutable-field").len(), expected);
    }
}

#[test]
fn a_change_to_a_secret_reaches_the_chart_that_uses_it() {
    let secret = |key: &str| {
        format!("{{apiVersion: v1, kind: Secret, metadata: {{name: db, namespace: shop}}, stringData: {{{key}: a}}}}")
    };
    let repository = Repository::with_chart("", &[("r.yaml", &release("")), ("s.yaml", &secret("password"))]);
    let variable = "          env: [{name: A, valueFrom: {secretKeyRef: {name: db, key: password}}}]\n";
    repository.write(&[("charts/web/templates/web.yaml", &format!("{WEB}{variable}"))]);
    repository.commit();
    repository.write(&[("s.yaml", &secret("passwd"))]);
    assert_eq!(rules(&repository.check("--against HEAD")), ["error will-not-start"]);
}
