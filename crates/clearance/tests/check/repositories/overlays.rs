use clearance_testkit::test;

use super::*;

const GRANT: &str = "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: anyuid}\n\
    roleRef: {kind: ClusterRole, name: 'system:openshift:scc:anyuid'}\nsubjects: [{kind: ServiceAccount, name: default}]\n";

#[test]
fn overlays_of_one_base_do_not_see_each_other_and_other_folders_say_so() {
    let repository = Repository::new(&[
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("base/web.yaml", &web_with("runAsUser: 0")),
        ("dev/kustomization.yaml", "namespace: shop\nnamePrefix: dev-\nresources: [../base, grant.yaml]\n"),
        ("dev/grant.yaml", GRANT),
        ("prod/kustomization.yaml", "namespace: shop\nresources: [../base]\n"),
    ]);
    let report = repository.check("--platform openshift");
    assert_eq!(verdicts(&report), ["shop/dev-web true", "shop/web false"]);
    assert_says(&said(&report, "scc-refused")[0], &["base/web.yaml:15 ", "as deployed by prod"]);

    repository.write(&[
        ("rbac/kustomization.yaml", "namespace: shop\nresources: [grant.yaml]\n"),
        ("rbac/grant.yaml", GRANT),
    ]);
    let report = repository.check("prod rbac --platform openshift");
    assert_eq!(verdicts(&report), ["shop/web true"]);
    assert_says(&said(&report, "fact-from-elsewhere")[0], &["rests on RoleBinding shop/anyuid"]);
}

#[test]
fn advice_offers_no_other_product_s_scc_and_is_what_fix_does() {
    let scc = "apiVersion: security.openshift.io/v1\nkind: SecurityContextConstraints\nmetadata: {name: storage}\n\
        allowHostPID: true\nrunAsUser: {type: RunAsAny}\nseLinuxContext: {type: MustRunAs}\nfsGroup: {type: RunAsAny}\n\
        supplementalGroups: {type: RunAsAny}\nvolumes: [projected]\n";
    let repository = Repository::new(&[
        ("storage/kustomization.yaml", "resources: [scc.yaml]\n"),
        ("storage/scc.yaml", scc),
        ("agent/kustomization.yaml", "resources: [web.yaml]\n"),
        ("agent/web.yaml", &format!("{}      hostPID: true\n", web_with("runAsUser: 1001"))),
    ]);
    assert_says(&said(&repository.check("--platform openshift"), "scc-refused")[0], &["use `hostaccess`"]);
    let given = format!("{scc}users: ['system:serviceaccount:storage:driver']\n");
    repository.write(&[("plain/scc.yaml", &given)]);
    assert_says(
        &said(&repository.check("plain agent/web.yaml --platform openshift"), "scc-refused")[0],
        &["use `hostaccess`"],
    );
    repository.shell("rm -r plain").expect_success();
    assert_says(&repository.run("fix --platform openshift").stderr, &["use SCC `hostaccess`"]);
    assert_says(&repository.run("why deploy/web --platform openshift").stdout, &["after edits: hostaccess"]);
}

#[test]
fn a_component_counts_where_it_is_used_and_its_finding_is_at_its_line() {
    let component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches:\n  - target: {kind: Deployment}\n    \
        patch: |\n      - op: add\n        path: /spec/template/spec/hostPID\n        value: true\n";
    let repository = Repository::new(&[
        ("app/kustomization.yaml", "resources: [web.yaml]\n"),
        ("app/web.yaml", WEB),
        ("debug/kustomization.yaml", component),
    ]);
    assert_eq!(verdicts(&repository.check("--level baseline")), ["default/web true"]);
    repository.write(&[("app/kustomization.yaml", "resources: [web.yaml]\ncomponents: [../debug]\n")]);
    assert_says(&said(&repository.check("--level baseline"), "pod-security")[0], &["debug/kustomization.yaml:8 "]);
}

#[test]
fn a_component_that_only_patches_is_named_where_it_is_all_of_the_input() {
    let component =
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nreplicas: [{name: web, count: 3}]\n";
    let repository = Repository::new(&[("ha/kustomization.yaml", component)]);
    assert_says(&said(&repository.check(""), "not-judged")[0], &["ha/kustomization.yaml:1 ", "brings no pods"]);
    repository.write(&[("web.yaml", WEB)]);
    assert!(said(&repository.check(""), "not-judged").is_empty());
}

#[test]
fn a_kustomization_renders_its_charts() {
    let own = "helmCharts:\n  - name: web\n    releaseName: store\n    valuesInline:\n      securityContext:\n        privileged: true\n";
    let report = Repository::with_chart("{}", &[("kustomization.yaml", own)]).check("--level baseline");
    assert_eq!(verdicts(&report), ["default/store false"]);
    assert_says(
        &said(&report, "pod-security")[0],
        &["kustomization.yaml:6 ", "which charts/web/templates/web.yaml:14 prints"],
    );
}

#[test]
fn against_a_commit_only_what_the_change_reaches_is_rendered() {
    let labelled = |level| {
        format!(
            "apiVersion: v1\nkind: Namespace\nmetadata: {{name: a, labels: {{pod-security.kubernetes.io/enforce: {level}}}}}\n"
        )
    };
    let repository = Repository::new(&[("namespace.yaml", &labelled("baseline"))]);
    for name in ["a", "b", "c"] {
        let own = format!("namespace: {name}\nresources: [web.yaml]\n");
        repository.write(&[(&format!("{name}/kustomization.yaml"), &own), (&format!("{name}/web.yaml"), WEB)]);
    }
    repository.commit();
    let run = || repository.run("check --against HEAD -o json");
    assert_eq!((run().status, verdicts(&run().json())), (0, vec![]));
    repository.write(&[("b/web.yaml", &web_with("privileged: true"))]);
    assert_says(&run().stderr, &["cannot reach 2 of 3"]);
    assert_eq!(said(&run().json(), "change-needs-more").len(), 1);
    repository.write(&[("namespace.yaml", &labelled("restricted"))]);
    assert_eq!((run().status, &*verdicts(&run().json())[0]), (1, "a/web false"));
}

#[test]
fn a_policy_of_one_overlay_does_not_judge_another() {
    let policy = "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: team}\nspec:\n  validationFailureAction: Enforce\n  \
        rules: [{name: team, match: {any: [{resources: {kinds: [Pod]}}]}, validate: {pattern: {metadata: {labels: {team: '?*'}}}}}]\n";
    let repository = Repository::new(&[
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
        ("base/web.yaml", WEB),
        ("dev/kustomization.yaml", "namespace: dev\nresources: [../base]\n"),
        ("prod/kustomization.yaml", "namespace: prod\nresources: [../base, policy.yaml]\n"),
        ("prod/policy.yaml", policy),
    ]);
    assert_eq!(verdicts(&repository.check("")), ["dev/web true", "prod/web false"]);
}

#[test]
fn a_refusal_by_a_limit_of_another_folder_says_so() {
    let limits =
        "apiVersion: v1\nkind: LimitRange\nmetadata: {name: small}\nspec: {limits: [{type: Pod, max: {cpu: '1'}}]}\n";
    let repository = Repository::new(&[
        ("app/kustomization.yaml", "resources: [web.yaml]\n"),
        ("app/web.yaml", WEB),
        ("limits/kustomization.yaml", "resources: [limits.yaml]\n"),
        ("limits/limits.yaml", limits),
    ]);
    assert_says(&said(&repository.check(""), "fact-from-elsewhere")[0], &["rests on `small`"]);
}

#[test]
fn a_kustomization_with_a_plugin_is_named_and_is_no_error() {
    let repository = Repository::new(&[
        ("web.yaml", WEB),
        ("keys/kustomization.yaml", "generators: [keys.yaml]\n"),
        ("keys/keys.yaml", "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: keys}\n"),
    ]);
    assert_says(&said(&repository.check(""), "not-judged")[0], &["plugin `ksops`"]);
}
