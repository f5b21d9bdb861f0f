use clearance_testkit::test;

use super::*;

const PRIVILEGED: &str = "securityContext:\n  privileged: true\n";

#[test]
fn a_chart_sees_the_target_in_every_command() {
    let repository = Repository::with_chart("", &[]);
    let user =
        "{{ if .Capabilities.APIVersions.Has \"security.openshift.io/v1\" }}{}{{ else }}{runAsUser: 1001}{{ end }}";
    let name = "v{{ .Capabilities.KubeVersion.Minor }}-{{ .Capabilities.APIVersions.Has \"shop.example/v1\" }}";
    repository.write(&[(
        "charts/web/templates/web.yaml",
        &web_with(user).replacen("name: web", &format!("name: {name}"), 1),
    )]);
    assert_eq!(verdicts(&repository.check("--openshift-version 4.20")), ["default/v33-false true"]);
    assert_eq!(repository.run("why deploy/v33-false --openshift-version 4.20").status, 0);
    assert_eq!(repository.run("fix --openshift-version 4.20").expect_success(), "");
    assert_eq!(
        verdicts(&repository.check("--kube-version 1.30 --api-versions shop.example/v1")),
        ["default/v30-true true"]
    );

    let head = "apiVersion: clearance.dev/v1alpha1\nkind: Snapshot\nversion: 1\nrelease: v1.31.2\nopenshift: false\n\
                metadata: {annotations: {clearance.dev/api-versions: 'apps/v1,shop.example/v1'}}\n";
    repository.write(&[("snapshot.yaml", head)]);
    assert_eq!(repository.check("charts --with snapshot.yaml")["workloads"][0]["name"], "v31-true");
}

#[test]
fn the_configuration_says_how_each_chart_is_installed_and_flags_win() {
    let config = "version: 1\ncharts:\n  charts/web: {values: [prod.yaml], release-name: store, namespace: shop}\n";
    let repository = Repository::with_chart("", &[(".clearance.yaml", config), ("prod.yaml", PRIVILEGED)]);
    let report = repository.check("--level baseline");
    assert_eq!(verdicts(&report), ["shop/store false"]);
    let finding = &said(&report, "pod-security")[0];
    assert_says(
        finding,
        &["prod.yaml:2 ", "the value `securityContext.privileged`, which charts/web/templates/web.yaml:14 prints"],
    );
    let flags = "--level baseline --release-name other -n here --set securityContext.privileged=false";
    assert_eq!(verdicts(&repository.check(flags)), ["here/other true"]);

    repository.write(&[(".clearance.yaml", &config.replace("charts/web", "charts/wbe"))]);
    assert_says(&repository.run("check").stderr, &["there is no `charts/wbe`"]);
}

#[test]
fn a_package_is_judged_and_its_finding_is_in_a_file_that_exists() {
    let repository = Repository::with_chart(PRIVILEGED, &[]);
    repository.shell("helm package charts/web").expect_success();
    let found = said(&repository.check("web-1.0.0.tgz --level baseline"), "pod-security");
    assert_says(&found[0], &["web-1.0.0.tgz:1", "line 14 of templates/web.yaml"]);
}

#[test]
fn a_missing_dependency_is_called_one() {
    let chart = "{apiVersion: v2, name: web, version: 1.0.0, \
                 dependencies: [{name: cache, version: 2.0.0, repository: 'https://charts.example.test'}]}";
    let repository = Repository::new(&[("charts/web/Chart.yaml", chart)]);
    let found = said(&repository.check(""), "not-judged");
    assert_says(&found[0], &["a dependency of the chart is missing: chart `cache 2.0.0` is not here"]);
}

#[test]
fn a_library_is_passed_over_and_a_test_hook_only_warns() {
    let hook = "apiVersion: v1\nkind: Pod\nmetadata: {name: probe, annotations: {helm.sh/hook: test}}\n\
                spec: {hostPID: true, containers: [{name: probe, image: probe}]}\n";
    let library = "apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library\n";
    let repository =
        Repository::with_chart("", &[("charts/web/templates/test.yaml", hook), ("common/Chart.yaml", library)]);
    assert_says(
        &repository.run("check --level baseline").expect_success(),
        &["warning[pod-security]", "refused, a test hook"],
    );
    assert_eq!(["check common", "fix --level baseline"].map(|line| repository.run(line).status), [0, 0]);
}

#[test]
fn a_chart_that_wants_values_is_named() {
    let repository =
        Repository::with_chart("", &[("charts/web/templates/a.yaml", "{{ required \"give a host\" .Values.host }}")]);
    assert_eq!(repository.run("check").status, 2, "nothing at all was judged");
    repository.write(&[("web.yaml", WEB)]);
    assert_says(&repository.run("check").expect_success(), &["warning[not-judged]", "give a host", "; 1 not judged"]);
}

#[test]
fn a_template_takes_its_parameters() {
    let objects = web_with("runAsUser: ${{USER}}").lines().join("\n    ");
    let template = format!(
        "apiVersion: template.openshift.io/v1\nkind: Template\nmetadata: {{name: web}}\n\
         parameters: [{{name: USER, value: '0'}}]\nobjects:\n  - {objects}\n"
    );
    let repository = Repository::new(&[("template.yaml", &template)]);
    assert_says(&said(&repository.check("--platform openshift"), "scc-refused")[0], &["template.yaml:20 "]);
    assert_eq!(verdicts(&repository.check("--platform openshift --param USER=null")), ["default/web true"]);
}

#[test]
fn a_value_is_named_only_if_it_gives_the_field() {
    let containers = "        {{- if .Values.reload.enabled }}
        - name: {{ .Chart.Name }}-{{ .Values.reload.name }}
          securityContext:
            {{- toYaml .Values.reload.securityContext | nindent 12 }}
        {{- end }}
        - name: {{ .Chart.Name }}
";
    let own =
        web_with("{{- toYaml .Values.securityContext | nindent 12 }}").replace("        - name: web\n", containers);
    let included = "{{ define \"pod\" }}{hostPID: {{ .Values.agent.hostPID }}, containers: [{name: a, image: a}]}{{ end }}\n".to_owned()
        + &WEB.replace("web", "agent").split("    spec:").next().unwrap().replace(
            "      labels:",
            "      {{- with .Values.podAnnotations }}\n      annotations: {{ toJson . }}\n      {{- end }}\n      labels:",
        )
        + "    spec:\n      {{ include \"pod\" . }}\n";
    let repository =
        Repository::with_chart(&format!("reload: {{enabled: false}}\nagent: {{hostPID: true}}\n{PRIVILEGED}"), &[]);
    repository.write(&[("charts/web/templates/web.yaml", &own), ("charts/web/templates/agent.yaml", &included)]);
    let found = said(&repository.check("--level baseline"), "pod-security").join("\n");
    assert_says(&found, &["web.yaml:19 ", "the value `securityContext.privileged`", "the value `agent.hostPID`"]);
}
