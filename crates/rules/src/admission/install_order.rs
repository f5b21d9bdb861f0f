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
    summary: "An object needs an account, a Secret or a definition that its own install makes later",
    explanation: "\
Helm runs `pre-install` hooks before any other object exists, and waits for them. Argo CD does the same with phases and
waves. A first install then hangs or fails, though an upgrade works. Helm also refuses a custom resource whose definition
is in the chart's `templates/`. Nothing is reported where the facts show that the needed object exists already.
",
    flags: &[],
    bad: example!(""),
    good: example!("\n  annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '-1'}"),
    check: Check::Cluster(|survey| {
        stage_refusal::findings(&RULE, survey, install_order::NAME, |traced, _| match traced.workload() {
            Some(_) => "make the needed object a hook too, with a lower weight or wave, by adding those annotations".into(),
            None => "move the definition into the chart's `crds/` folder or an earlier wave, or make this object a `post-install` hook".into(),
        })
    }),
};
