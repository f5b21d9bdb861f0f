//! The facts cannot decide a stage other than those that judge security settings.

use clearance_admission::{
    stages,
    stages::{pod_security, scc},
};
use clearance_api::FlawKind;
use clearance_model::route;
use itertools::Itertools;

use super::undecided;
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
    validation::flaws,
};

pub static RULE: Rule = Rule {
    name: "stage-unknown",
    severity: Severity::Warning,
    properties: &[],
    summary: "A stage of admission needs a fact that the input lacks",
    explanation: "\
The verdict is `unknown` (`admitted` is `null` in JSON): the pod may be refused. The finding names what is missing,
such as the CSIDriver of an inline volume, quotas that could not be listed, or what an operator adds to the pod
template in a custom resource.
",
    flags: &["--platform", "openshift"],
    bad: "
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  volumes: [{name: keys, csi: {driver: secrets.example}}]
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: secrets.example
  labels: {security.openshift.io/csi-ephemeral-volume-profile: restricted}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  volumes: [{name: keys, csi: {driver: secrets.example}}]
  containers: [{name: web, image: web}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let told = [
        &[stages::operator::NAME, stages::validation::NAME, pod_security::NAME, scc::SCC_NAME, scc::PSP_NAME][..],
        &stages::OF_POLICIES,
    ]
    .concat();
    let findings = survey.reported().filter(|judged| judged.trace.admitted().is_none()).filter_map(|judged| {
        let (stages, missing): (Vec<_>, Vec<_>) =
            judged.trace.unknowns().filter(|(stage, _)| !told.contains(stage)).unzip();
        stages.first()?;
        let missing = missing.iter().unique().join(", and on ");
        let finding =
            undecided::finding(&RULE, judged, route!["spec"], &missing, "pass the missing facts with `--with`");
        Some(finding.label(format!("{} cannot decide", stages.iter().unique().format(" and "))))
    });
    let of_fields = flaws::each(survey, |kind| kind == FlawKind::Undecided).map(|(traced, flaw)| {
        let message = format!("whether the API server accepts {} depends on {}", traced.title(), flaw.reason);
        Finding::new(&RULE, &traced.object(), flaw.route.clone(), message)
            .help("check what is really applied, or pass the missing facts with `--with` or `--cluster`")
    });
    findings.chain(of_fields).chain(of_operators(survey)).collect()
}

/// One finding for each custom resource, however many pods it has.
fn of_operators(survey: &Survey<'_>) -> Vec<Finding> {
    let built =
        survey.reported().filter(|judged| judged.workload.built().is_some_and(|built| !built.unknown.is_empty()));
    let open = built.filter(|judged| judged.trace.admitted().is_none()).unique_by(|judged| judged.workload.origin);
    let findings = open.map(|judged| {
        let workload = judged.workload;
        let missing =
            workload.built().into_iter().flat_map(|built| &built.unknown).map(|(_, what)| what).join(", and on ");
        let message =
            format!("whether the pods of {} `{}` are admitted depends on {missing}", workload.kind, workload.name());
        Finding::new(&RULE, workload, route!["metadata", "name"], message)
            .label("only what is written here is judged")
            .help("write a recipe for its kind, or check its pods with `--cluster` once they exist")
    });
    findings.collect()
}
