//! One cause is one finding, at the line that the user edits.

use clearance_testkit::test;

use super::*;

fn named_application(name: &str, more: &str) -> String {
    application(&format!("  source: {{repoURL: '{ORIGIN}', path: charts/web{more}}}\n"))
        .replace("name: web}", &format!("name: {name}}}"))
}

#[test]
fn a_slip_in_a_shared_template_is_told_once_with_the_releases_that_it_reaches() {
    let all = (0..9).map(|number| named_application(&format!("app-{number}"), "")).join("---\n");
    let repository =
        Repository::with_chart("securityContext: {runAsNonroot: true}\n", &[("apps.yaml", &all)]).clone_of_origin();
    let is_told_once = |rule: &str| {
        let text = repository.run("check").stdout;
        assert_eq!(text.matches(&format!("error[{rule}]")).count(), 1, "{text}");
        assert_says(&text, &["app-1", "and 2 more"]);
    };
    is_told_once("misplaced-security-field");
    repository.write(&[("charts/web/templates/broken.yaml", "{{ end }}")]);
    is_told_once("render-failed");
}

#[test]
fn a_value_that_an_app_of_apps_hands_on_is_shown_in_its_values_file() {
    let each = named_application("'{{ .name }}'", ", helm: {valuesObject: {{ toJson .values }} }");
    let item = |name: &str| {
        format!(
            "- name: {name}\n  values:\n    sidecars:\n    - name: side\n      image: side\n      securityContext:\n        privileged: true\n"
        )
    };
    let repository = Repository::with_chart(
        "",
        &[
            ("charts/root/Chart.yaml", "{apiVersion: v2, name: root, version: 1.0.0}"),
            ("charts/root/values.yaml", &format!("apps:\n{}{}", item("first"), item("second"))),
            ("charts/root/templates/apps.yaml", &format!("{{{{ range .Values.apps }}}}\n---\n{each}{{{{ end }}}}")),
        ],
    )
    .clone_of_origin();
    repository.write(&[(
        "charts/web/templates/web.yaml",
        &format!("{WEB}      initContainers:\n        {{{{- toYaml .Values.sidecars | nindent 8 }}}}\n"),
    )]);
    let told = said(&repository.check("--level baseline"), "pod-security");
    assert_says(&told[0], &["charts/root/values.yaml:8", "which charts/web/templates/web.yaml:14 prints"]);
    assert_says(&told[1], &["charts/root/values.yaml:15"]);

    repository.write(&[("prod.yaml", &format!("apps:\n{}", item("first").replace("sidecars", "sidecar")))]);
    let told = said(&repository.check("charts/root --values prod.yaml"), "unread-value");
    assert_says(&told[0], &["prod.yaml:4", "did you mean `sidecars`?"]);
}

#[test]
fn fix_names_the_encoding_of_a_file_that_it_cannot_write_back() {
    let repository = Repository::with_chart("securityContext: {}\n", &[("r.yaml", &release(""))]);
    let run = repository.shell(r"printf '# caf\351\n' >> r.yaml && clearance fix --level restricted --write");
    assert_says(&run.stderr, &["it is not UTF-8"]);
}
