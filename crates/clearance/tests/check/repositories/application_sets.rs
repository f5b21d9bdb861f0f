//! The generators and templates of ApplicationSets.

use clearance_testkit::test;

use super::*;

fn set(more: &str, namespace: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: all, namespace: argocd}}\nspec:\n{more}  template:\n    \
         metadata: {{name: web}}\n    spec:\n      destination: {{namespace: '{namespace}'}}\n      source: {{repoURL: '{ORIGIN}', path: charts/web}}\n"
    )
}

fn cluster(name: &str, stage: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\n  namespace: argocd\n  \
         labels: {{argocd.argoproj.io/secret-type: cluster, stage: {stage}}}\nstringData: {{name: {name}, server: 'https://{name}.example'}}\n"
    )
}

#[test]
fn clusters_come_from_their_secrets_and_a_merge_changes_some() {
    let generators = "  generators:\n  - merge:\n      mergeKeys: [name]\n      generators:\n      \
        - clusters: {selector: {matchLabels: {stage: prod}}, values: {team: 'all-{{name}}'}}\n      \
        - list: {elements: [{name: us, values.team: own}, {name: absent}]}\n";
    let repository =
        Repository::with_chart("", &[("set.yaml", &set(generators, "{{metadata.labels.stage}}-{{values.team}}"))])
            .clone_of_origin();
    assert_says(&said(&repository.check(""), "not-judged")[0], &["the clusters that Argo CD knows", "--with"]);
    repository
        .write(&[("clusters.yaml", &[cluster("eu", "prod"), cluster("us", "prod"), cluster("lab", "dev")].concat())]);
    assert_eq!(verdicts(&repository.check("")), ["prod-all-eu/web true", "prod-own/web true"]);
}

#[test]
fn files_give_parameters_to_go_templates_and_to_a_patch() {
    let more = format!(
        "  goTemplate: true\n  goTemplateOptions: [missingkey=error]\n  generators:\n  \
         - git: {{repoURL: '{ORIGIN}', files: [{{path: 'teams/*.json'}}, {{path: 'teams/old/*', exclude: true}}]}}\n  \
         templatePatch: |\n    {{{{- with dig \"context\" dict . }}}}\n    \
         spec: {{source: {{helm: {{valuesObject: {{securityContext: {{{{ toJson . }}}} }}}}}}}}\n    {{{{- end }}}}\n"
    );
    let repository = Repository::with_chart(
        "",
        &[
            ("set.yaml", &set(&more, "{{ .path.basename }}-{{ .team | lower }}")),
            ("teams/a/one.json", r#"{"team": "Red", "context": {"privileged": true}}"#),
            ("teams/b/two.json", r#"[{"team": "Blue"}, {"team": "Green"}]"#),
            ("teams/old/three.json", "{}"),
        ],
    )
    .clone_of_origin();
    assert_eq!(
        verdicts(&repository.check("--level baseline")),
        ["a-red/web false", "b-blue/web true", "b-green/web true"]
    );
    repository.write(&[("teams/b/two.json", "{}")]);
    assert_says(&said(&repository.check(""), "render-failed")[0], &["map has no entry for key", "team"]);
}
