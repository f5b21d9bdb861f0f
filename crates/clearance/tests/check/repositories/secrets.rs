//! A marked value goes into each place that a Secret can come from, and comes out nowhere.

use clearance_testkit::{Dice, seeds, test};
use data_encoding::BASE64;
use serde_json::json;

use super::*;

/// It repeats each pod's variables, as policies that ban passwords in them do.
const POLICY: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: echo}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}
  validations:
    - expression: '!has(object.spec.containers[0].env)'
      messageExpression: \"'it has ' + object.spec.containers[0].env.map(one, one.value.trim()).join(' ')\"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: echo}
spec: {policyName: echo, validationActions: [Deny]}
";

fn repository(value: &str) -> Repository {
    let secret = |namespace: &str, data: Value| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "marked", "namespace": namespace}, "stringData": data});
    let secrets = [
        secret("shop", json!({"values.yaml": json!({"word": value}).to_string(), "one": value})),
        secret("flux-system", json!({"WORD": value})),
    ];
    let values_from = "  valuesFrom: [{kind: Secret, name: marked}, {kind: Secret, name: marked, valuesKey: one, targetPath: other}]\n";
    let uses = ["", "| b64enc", "| urlquery", "| upper", "| toJson", "| printf \"user:%s\" | b64enc"]
        .map(|pipe| format!("            - {{name: A, value: {{{{ .Values.word {pipe} | quote }}}}}}\n"));
    let substituted = format!("{WEB}          env: [{{name: A, value: \"a ${{WORD}}\"}}]\n")
        .replace("labels: {app: web}", "labels: {app: web, key: \"a ${WORD}\"}");
    let generator = |more: &str| {
        format!("secretGenerator:\n  - name: made\n    literals: [{}{more}]\n", json!(format!("word={value}")))
    };
    let copy = "replacements:\n  - source: {kind: Secret, fieldPath: data.word}\n    targets: [{select: {kind: Deployment}, fieldPaths: [spec.template.spec.containers.0.env.0.value]}]\n";
    let repository =
        Repository::with_chart("{}", &[("policy.yaml", POLICY), ("secrets.json", &secrets.iter().join("\n"))]);
    repository.write(&[
        ("charts/web/templates/web.yaml", &format!("{WEB}          env:\n{}", uses.concat())),
        ("charts/fails/Chart.yaml", "apiVersion: v2\nname: fails\nversion: 1.0.0\n"),
        ("charts/fails/templates/a.yaml", "{{ fail (toString .Values.other) }}"),
        ("release.yaml", &release(values_from)),
        ("fails.yaml", &release(values_from).replace("web", "fails")),
        (
            "flux.yaml",
            &flux_kustomization(
                "apps",
                "  path: apps\n  postBuild: {substituteFrom: [{kind: Secret, name: marked}]}\n",
            ),
        ),
        ("apps/web.yaml", &substituted),
        ("copied/web.yaml", &format!("{WEB}          env: [{{name: A, value: x}}]\n")),
        ("copied/kustomization.yaml", &format!("namespace: copied\n{}resources: [web.yaml]\n{copy}", generator(""))),
        ("broken/kustomization.yaml", &generator(", no-equals-sign")),
    ]);
    repository
}

#[test]
fn a_marked_value_is_in_no_output_or_file() {
    for seed in seeds(0..3) {
        let mut dice = Dice::new(seed);
        let mark: String = (0..10).map(|_| dice.0.lowercase()).chain(['7']).collect();
        let value = format!("{}{mark}{}", dice.one(&["", "p@ss ", "a/b+"]), dice.one(&["", "\n", "!&=", " %20"]));
        let repository = repository(&value);
        let commands = [
            "check -v --sarif ../out/report.sarif --write-baseline ../out/baseline.json",
            "check -o json",
            "check -o github",
            "check -o html",
            "why deploy/web",
            "why deploy/web -o json",
            "why deploy/web --pod",
            "fix --level restricted",
            "fix --level restricted -o json",
            "fix --level restricted -o kustomize --out ../out/component",
            "migrate labels --out ../out/plan",
            "can-apply . --as dev",
            "access -o csv",
        ];
        let all = commands.iter().map(|command| format!("clearance {command} 2>&1")).join("; ");
        let said = repository
            .shell(&format!(
                "mkdir ../out ../tmp; export TMPDIR=$PWD/../tmp; {all}; find ../out ../tmp -type f | xargs cat"
            ))
            .stdout;
        assert_says(&said, &["it has *** ***", "a ***", "execution error", "invalid literal"]);
        let encoded = (0..3).map(|skip| BASE64.encode(&mark.as_bytes()[skip..skip + 6]));
        for form in encoded.chain([mark.clone(), mark.to_uppercase()]) {
            assert_eq!(said.lines().find(|line| line.contains(&form)), None);
        }
    }
}

#[test]
fn only_the_user_can_read_what_a_renderer_is_given() {
    let repository = repository("marked-value-1");
    repository.write(&[("../fake/helm", "#!/bin/sh\nls -ld . values-0.yaml >> \"$SEEN\" 2>&1\n")]);
    let seen = repository.shell("chmod +x ../fake/helm; SEEN=$PWD/../seen PATH=$PWD/../fake:$PATH clearance check > /dev/null; cut -c5-10 ../seen | sort -u");
    assert_eq!(seen.stdout, "------\n");
}
