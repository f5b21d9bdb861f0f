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
