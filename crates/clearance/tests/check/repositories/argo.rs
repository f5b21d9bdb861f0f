use clearance_testkit::test;

use super::*;

#[test]
fn an_application_takes_values_from_another_of_its_sources() {
    let sources = "  sources:\n    - {repoURL: 'https://git.example/shop', ref: own}\n    \
        - {repoURL: 'https://git.example/shop', path: charts/web, helm: {valueFiles: [$own/prod.yaml], releaseName: store}}\n    \
        - {repoURL: 'https://git.example/shop', path: plain}\n    - {repoURL: 'https://git.example/other', path: plain}\n";
    let files = [
        ("app.yaml", &*application(sources)),
        ("prod.yaml", "securityContext: {privileged: true}\n"),
        ("plain/web.yaml", WEB),
    ];
    let repository = Repository::with_chart("", &files);
    repository.shell("git init -q && git remote add origin git@git.example:shop.git").expect_success();
    let report = repository.check("--level baseline");
    assert_eq!(verdicts(&report), ["shop/store false", "shop/web true"]);
    assert_says(&said(&report, "not-judged")[0], &["the other repository https://git.example/other"]);
}

#[test]
fn a_set_makes_an_application_of_each_element_and_folder_and_names_other_generators() {
    let set = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: all}\nspec:\n  goTemplate: true\n  generators:\n    \
        - list: {elements: [{path: {path: extra, basename: Listed_1}}]}\n    \
        - git: {repoURL: 'https://git.example/shop', directories: [{path: apps/*}, {path: apps/old, exclude: true}]}\n    \
        - pullRequest: {}\n  template:\n    metadata: {name: '{{.path.basename}}'}\n    spec:\n      \
        source: {repoURL: 'https://git.example/shop', path: '{{.path.path}}'}\n      destination: {namespace: '{{.path.basename | trimSuffix \"_1\" | normalize}}'}\n";
    let repository = Repository::new(&[
        ("set.yaml", set),
        ("extra/web.yaml", WEB),
        ("apps/new/web.yaml", WEB),
        ("apps/old/web.yaml", WEB),
    ]);
    let report = repository.check("");
    assert_eq!(verdicts(&report), ["default/web true", "listed/web true", "new/web true"]);
    assert_says(&said(&report, "not-judged")[0], &["generator `pullRequest`"]);
}

#[test]
fn an_application_s_settings_and_its_source_file_edit_the_kustomization() {
    let source = "  source:\n    repoURL: https://git.example/shop\n    path: app\n    \
        kustomize: {namePrefix: new-, commonLabels: {team: shop}, replicas: [{name: web, count: '2'}], images: ['web:2']}\n";
    let repository = Repository::new(&[
        ("app.yaml", &application(source)),
        ("app/kustomization.yaml", "namePrefix: old-\nresources: [web.yaml]\n"),
        ("app/web.yaml", WEB),
    ]);
    let pod = || repository.run("why deploy/new-web --pod").expect_success();
    assert_says(&pod(), &["web:2", "team: shop"]);
    repository.write(&[("app/.argocd-source-web.yaml", "kustomize: {images: ['web=mirror:5000/web:3']}\n")]);
    assert_says(&pod(), &["mirror:5000/web:3"]);
}
