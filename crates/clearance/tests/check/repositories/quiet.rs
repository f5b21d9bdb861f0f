use clearance_testkit::test;

use super::*;

#[test]
fn text_has_what_needs_attention_and_names_all_that_is_not_judged() {
    let databases = (1..=5).map(|number| {
        format!("---\napiVersion: rabbitmq.com/v1beta1\nkind: RabbitmqCluster\nmetadata: {{name: db{number}}}\n")
    });
    let agent = web_with("privileged: true").replace("web", "agent");
    let repository = Repository::new(&[
        ("web.yaml", WEB),
        ("agent.yaml", &agent),
        ("databases.yaml", &databases.collect::<String>()),
    ]);
    let [brief, full] = ["", "--verbose"].map(|flag| repository.run(&format!("check --level baseline {flag}")).stdout);
    assert_says(
        &brief,
        &[
            "Deployment/agent",
            "its operator makes the pods: RabbitmqCluster default/db1, default/db2, default/db3, default/db4, default/db5",
            "; 5 not judged\n",
        ],
    );
    assert_eq!(
        [&brief, &full].map(|text| (text.contains("Deployment/web"), text.matches("[not-judged]").count())),
        [(false, 1), (true, 5)]
    );

    let status = |flags: &str| repository.run(&format!("check --level baseline {flags}")).status;
    assert_eq!(
        ["", "--fail-on never", "--exclude 'agent.*'", "--exclude agent.yaml --fail-on warning"].map(status),
        [1, 0, 0, 1]
    );
    repository.write(&[(".clearance.yaml", "version: 1\nexclude: [agent.yaml]\nfail-on: warning\n")]);
    assert_eq!(["", "--fail-on error"].map(status), [1, 0]);
}

#[test]
fn many_notes_of_one_rule_are_one_line() {
    let agents =
        (1..=5).map(|number| web_with("privileged: true").replace("web", &format!("agent{number}"))).join("---\n");
    let repository =
        Repository::new(&[("agents.yaml", &agents), (".clearance.yaml", "version: 1\nrules: {pod-security: note}\n")]);
    let text = repository.run("check --level baseline").expect_success();
    assert!(text.matches("note[pod-security]").count() == 1 && text.contains("(5 places;"), "{text}");
}

#[test]
fn waived_findings_can_be_left_out_of_sarif() {
    let waived = web_with("privileged: true").replacen(
        "metadata:",
        "metadata:\n  annotations: {waive.clearance.dev/pod-security: agreed}",
        1,
    );
    let repository = Repository::new(&[("web.yaml", &waived)]);
    let results = |flag| {
        repository.run(&format!("check --level baseline -o sarif {flag}")).json()["runs"][0]["results"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(["", "--hide-waived"].map(results), [1, 0]);
}

#[test]
fn a_named_folder_that_is_all_ignored_says_so() {
    let run = Repository::new(&[(".gitignore", "dist/*\n"), ("dist/web.yaml", WEB)]).run("check dist");
    assert_eq!(run.status, 2);
    assert_says(&run.stderr, &[".gitignore"]);
}
