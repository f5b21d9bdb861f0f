//! Values that a chart never reads, that are set by their paths, and that `fix` finds.

use clearance_testkit::test;

use super::*;

#[test]
fn the_examples_of_the_rule_hold() {
    let rule = clearance_rules::named("unread-value").unwrap();
    let repository = Repository::new(&[("r.yaml", rule.bad)]);
    repository.shell(&format!("cp -R {}/examples .", crate::documentation::root().display())).expect_success();
    assert_says(
        &said(&repository.check("r.yaml"), rule.name)[0],
        &["r.yaml:7", "`replica`", "did you mean `replicas`?"],
    );
    repository.write(&[("r.yaml", rule.good)]);
    assert_eq!(said(&repository.check("r.yaml"), rule.name), [""; 0]);
}

#[test]
fn a_value_is_unread_only_if_a_rendering_proves_it() {
    let reader = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '{{ index .Values (print \"hid\" \"den\") }}'}}";
    let values = "securityContext: {runAsUser: 5}\nsecurityContex: {}\nhidden: x\n";
    let repository = Repository::with_chart(
        "securityContext: {}\n",
        &[("charts/web/templates/a.yaml", reader), ("own.yaml", values)],
    );
    let told = said(&repository.check("charts/web --values own.yaml"), "unread-value");
    assert_eq!(told.len(), 1, "{told:?}");
    assert_says(&told[0], &["own.yaml:2", "`securityContex`", "`securityContext`?"]);
}

#[test]
fn a_target_path_changes_one_field_of_a_list_in_the_inline_values() {
    let pod =
        "{apiVersion: v1, kind: Pod, metadata: {name: more}, spec: {containers: {{ toJson .Values.containers }} }}";
    let own = release(
        "  values: {containers: [{name: a, image: a, securityContext: {privileged: false}}]}\n  \
         valuesFrom: [{kind: ConfigMap, name: own, valuesKey: on, targetPath: 'containers[0].securityContext.privileged'}]\n\
         ---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: own, namespace: shop}, data: {'on': 'true'}}",
    ).replace("valuesKey: on", "valuesKey: 'on'");
    let repository = Repository::with_chart("", &[("charts/web/templates/more.yaml", pod), ("r.yaml", &own)]);
    let report = repository.check("--level baseline");
    assert_eq!(
        (verdicts(&report), rules(&report)),
        (vec!["shop/more false".into(), "shop/web true".into()], vec!["error pod-security".into()])
    );
}

#[test]
fn fix_follows_a_template_to_a_value_of_another_name() {
    for (line, expected) in [("{{ .Values.tool.sudo }}", "sudo: null"), ("{{ not .Values.tool.safe }}", "safe: true")] {
        let repository = Repository::with_chart("tool: {sudo: true, safe: false}\n", &[]);
        repository.write(&[("charts/web/templates/web.yaml", &web_with(&format!("allowPrivilegeEscalation: {line}")))]);
        let values = repository.run("fix charts/web --platform openshift -o values").stdout;
        assert!(values.contains(expected) || values.contains("sudo: false"), "{values}");
        repository.write(&[("fixed.yaml", &values)]);
        assert_eq!(
            verdicts(&repository.check("charts/web --platform openshift --values fixed.yaml")),
            ["default/web true"]
        );
    }
}
