//! A container starts, and its script or the program behind its wrapper does not.

use clearance_model::wording::{shell_word, ticked};
use clearance_node::start::StartProblem;

use super::shared;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "program-will-fail",
    severity: Severity::Warning,
    properties: &[Property::AfterStart],
    summary: "A container starts, and cannot run its real program",
    explanation: "\
The container's first process starts, but it is only an interpreter or a wrapper. An interpreter such as `sh` fails if
the container's user may not read the script. A wrapper such as `tini` fails if the program in its arguments has a
file capability that the container lacks, because the kernel refuses to run that program.",
    flags: shared::WITH_IMAGES,
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: registry.example/shop:1
      command: [/usr/bin/tini, --, proxy]
      securityContext: {capabilities: {drop: [ALL]}}
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: registry.example/shop:1
      command: [/usr/bin/tini, --, proxy]
      securityContext: {capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}}
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let findings = shared::starts_with_images(judged).filter_map(|start| {
        let problem = start.problems().into_iter().next()?;
        let (route, label, help) = match &problem {
            StartProblem::UnreadableScript { by, .. } => (
                start.slot.route().to("image"),
                format!("{}, and the mode of `{by}` denies it access", shared::user(&start)),
                format!("run as the image's user; or in the Dockerfile: RUN chmod a+rx {}", shell_word(by)),
            ),
            StartProblem::WrappedProgram { program, lost } => {
                let (names, program) = (ticked(lost.names()), shell_word(program));
                let help =
                    format!("put {names} into `capabilities.add`; or in the Dockerfile: RUN setcap -r {program}");
                (start.slot.context("capabilities"), format!("its file has {names}, which the container lacks"), help)
            }
            _ => return None,
        };
        Some(shared::finding(&RULE, judged, &start, &problem, &route, &help).label(label))
    });
    findings.collect()
}
