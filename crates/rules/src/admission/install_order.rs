//! An object needs another that its own install makes later.

use clearance_admission::stages::install_order;

use super::stage_refusal;
use crate::finding::{Check, Property, Rule, Severity};

macro_rules! example {
    ($annotations:literal) => {
        concat!(
            "
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migrate",
            $annotations,
            "
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: pre-install}
spec:
  template:
    spec:
      serviceAccountName: migrate
      restartPolicy: Never
      containers: [{name: migrate, image: migrate}]
"
        )
    };
}

pub static RULE: Rule = Rule {
    name: "install-order",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "An object needs a service account, Secret or CRD that the same install creates later",
    explanation: "\
Helm runs `pre-install` hooks before it creates any other object, and waits for them. Argo CD does the same with
phases and waves. So if a hook Job uses an ordinary ServiceAccount of the same chart, the first install hangs or
fails, though an upgrade works. Helm also refuses a custom resource whose CustomResourceDefinition is in the chart's
`templates/`. Nothing is reported if the facts show that the needed object already exists.
",
    flags: &[],
    bad: example!(""),
    good: example!("\n  annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '-1'}"),
    check: Check::Cluster(|survey| {
        stage_refusal::findings(&RULE, survey, install_order::NAME, |traced, _| {
            match traced.workload() {
            Some(_) => "make the needed object a hook too, with a lower weight or wave, by adding those annotations".into(),
            None => "move the definition into the chart's `crds/` folder or an earlier wave, or make this object a `post-install` hook".into(),
        }
        })
    }),
};
