//! Gatekeeper.

use crate::support::*;

const OWNER: &str = "not input.review.object.metadata.labels[input.parameters.label]\nmsg := sprintf(\"no %v\", [input.parameters.label])";

#[test]
fn a_constraint_has_its_parameters_its_match_and_its_action() {
    let with_spec = |spec: &str| rego(OWNER, &format!("{{spec: {{parameters: {{label: owner}}, {spec}}}}}"));
    assert_eq!(said(&with_spec(""), deployment("{}")), "false; fail: no owner");
    assert_eq!(said(&with_spec(""), pod("{metadata: {labels: {owner: jo}}}")), "true");
    assert_eq!(said(&with_spec("enforcementAction: dryrun"), pod("{}")), "true; fail: no owner");
    assert_eq!(said(&with_spec("match: {excludedNamespaces: ['sh*']}"), pod("{}")), "true");
    assert_eq!(said(&with_spec("")[1..], pod("{}")), "null; unknown: needs the ConstraintTemplate of Own");
}

#[test]
fn an_expansion_refuses_the_controller_itself() {
    let spec =
        "{spec: {applyTo: [{groups: [apps], versions: [v1], kinds: [Deployment]}], templateSource: spec.template,
                        generatedGVK: {group: '', version: v1, kind: Pod}}}";
    let expansion = object("expansion.gatekeeper.sh/v1beta1", "ExpansionTemplate", "pods", spec);
    let facts = [&rego(OWNER, "{spec: {parameters: {label: owner}}}")[..], &[expansion]].concat();
    assert_eq!(said(&facts, deployment("{}")), "false; fail: [Implied by pods] no owner");
}

/// A violation `no` where `body` holds, with these rules beside it.
fn with_rules(body: &str, rules: &str) -> String {
    let mut facts = rego(&format!("{body}\nmsg := \"no\"\n}}\n{rules}\nunused {{ true"), "{}");
    facts[1]["spec"]["parameters"] = serde_json::json!({"text": "open: yes\nports: [1, 2]"});
    said(&facts, pod("{spec: {containers: [{name: a, image: one}, {name: b, image: two}]}}"))
}

#[test]
fn two_results_of_a_rule_are_a_violation() {
    let containers = "input.review.object.spec.containers";
    let conflicts = [
        ("image == \"other\"", format!("image := {containers}[_].image"), "complete rules"),
        ("image == \"other\"", format!("image = one.image {{ one := {containers}[_] }}"), "complete rules"),
        ("level == 3", "level = 1 { true }\nlevel = 2 { input.review }".into(), "complete rules"),
        ("size(1) == 3", "size(x) = 1 { x > 0 }\nsize(x) = 2 { x < 5 }".into(), "functions"),
        ("is(1) == 3", "is(x) { x > 0 }\nis(x) = false { x < 5 }".into(), "functions"),
        ("by.a == 3", format!("by[key] = one.image {{ key := \"a\"; one := {containers}[_] }}"), "object keys"),
        ("count(by) == 3", format!("by := {{1: one.image | one := {containers}[_]}}"), "object keys"),
    ];
    for (body, rules, complaint) in conflicts {
        let answer = with_rules(body, &rules);
        assert!(answer.starts_with(&format!("false; fail: eval_conflict_error: {complaint}")), "{rules}: {answer}");
    }
    let sizes = "size(x) = 1 { x > 0 }\nsize(x) = 2 { x < 5 }";
    assert_eq!(with_rules("size(9) + size(-1) == 3", sizes), "false; fail: no");
    assert_eq!(with_rules("false", sizes), "true");
    let names = format!("by[one.name] = one.image {{ one := {containers}[_] }}");
    assert_eq!(with_rules("by.b == \"two\"", &names), "false; fail: no");
}

#[test]
fn walk_with_and_the_yaml_functions_run() {
    let cases = [
        ("walk(input.review.object, [path, \"VALUE\"]); path[count(path) - 1] == \"image\"", "two"),
        ("kind == \"VALUE\" with input as {\"kind\": \"Job\"}", "Job"),
        ("sprintf(\"%v\", [yaml.unmarshal(input.parameters.text).open]) == \"VALUE\"", "true"),
        ("yaml.marshal({\"a\": 1}) == \"VALUE\\n\"", "a: 1"),
        ("not yaml.is_valid(\"VALUE\")", "a: ["),
    ];
    for (body, value) in cases {
        let answers = [value, "other"].map(|value| with_rules(&body.replace("VALUE", value), "kind := input.kind"));
        assert_eq!(answers, ["false; fail: no", "true"], "{body}");
    }
    let greedy = "walk(input.review.kind, _); count(numbers.range(1, 1000000000)) > 0";
    assert_eq!(
        with_rules(greedy, ""),
        "null; unknown: takes more than the limit of 16000000 steps or the memory that they allow"
    );
}

#[test]
fn rego_that_cannot_be_run_is_never_passed() {
    assert!(with_rules("false", "again(n) := again(n)").contains("Rego with a rule that refers to itself"));
    let doubled = (1..40).map(|n| format!("; a{n} := [a{}, a{0}]", n - 1)).collect::<String>();
    let answer = with_rules(&format!("a0 := input.review.kind{doubled}; a39 == a39"), "");
    assert!(answer.starts_with("null; unknown: takes more than the limit"), "{answer}");
    let chain = (0..2000).map(|n| format!("r{n} := r{}\n", n + 1)).collect::<String>();
    assert!(with_rules("r0", &format!("{chain}r2000 := true")).starts_with("null; unknown: nests deeper"));
}

#[test]
fn the_inventory_lacks_the_object_that_is_created() {
    let facts = rego("data.inventory.namespace[_][_].Pod[name]\nmsg := name", "{}");
    assert_eq!(said(&facts, pod("{}")), "true");
}
