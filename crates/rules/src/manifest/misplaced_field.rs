//! A security field is misspelt, or is in the wrong place.

use clearance_model::{route::Route, stray::Mistake};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "misplaced-security-field",
    severity: Severity::Error,
    properties: &[],
    summary: "A security field is misspelt, or is in the wrong place",
    explanation: "\
An example is `fsGroup` in a container's `securityContext`: it exists only in the pod's. `kubectl` refuses an unknown
field. Helm, many operators and servers before 1.25 drop it silently, and the workload then runs without the setting.
`clearance` judges the pod without it too.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: web
      securityContext:
        fsGroup: 2000
",
    good: "
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext:
    fsGroup: 2000
  containers:
    - name: web
      image: web
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let findings = survey.cluster.strays.iter().filter_map(|stray| {
        let key = &stray.key;
        let (message, help) = match stray.mistake {
            Mistake::NotHere { field, belongs_in: None } => {
                (format!("unknown field `{key}`: the field is `{field}`"), format!("write `{field}`"))
            }
            Mistake::NotHere { field, belongs_in: Some(home) } => {
                let rename = if key == field { String::new() } else { format!(", as `{field}`") };
                (format!("unknown field `{key}`: `{field}` belongs in {home}"), format!("move it to {home}{rename}"))
            }
            Mistake::Unknown { scope } => {
                (format!("unknown field `{key}` in {scope}"), "remove it, or correct its name".into())
            }
            Mistake::Repeated { .. } | Mistake::Patch => return None,
        };
        Some(
            Finding::new(&RULE, stray, Route::default(), message)
                .label("a cluster rejects this, or drops it")
                .help(help),
        )
    });
    findings.collect()
}
