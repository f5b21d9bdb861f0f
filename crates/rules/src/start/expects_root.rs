//! An image that was built for root gets another user.

use super::shared;
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "image-expects-root",
    severity: Severity::Note,
    properties: &[],
    summary: "An image that runs as root is given another UID",
    explanation: "\
The image has no `USER`, or root's, and admission assigns a UID. The program starts, but cannot change its user, or
write to what root owns outside the folders that the image declares. Whether it tries cannot be seen in the image.",
    flags: &["--platform", "openshift", "--images", "examples/images/images.json"],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: registry.example/site:1
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: registry.example/shop:1
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let pod = &judged.workload.pod;
    let findings = shared::starts_with_images(judged).filter(|start| start.stop.is_none()).filter_map(|start| {
        let named = pod.container(start.slot)?.security_context.run_as_user.or(pod.spec.security_context.run_as_user);
        let uid = start
            .uid
            .filter(|uid| *uid != 0 && named.is_none() && start.image.is_some_and(|image| image.uid() == Some(0)))?;
        let message = format!("container `{}` has an image for root, and will run as UID {uid}", start.container.name);
        let finding =
            Finding::new(&RULE, judged.workload, judged.workload.pod_route(&start.slot.route().to("image")), message);
        Some(finding.label("it cannot write to what root owns, or change its user").help(
            "if it must, set `runAsUser: 0`, and `fix` writes the grant; or in the Dockerfile, give group 0 what it \
             writes to, and end with: USER 65532",
        ))
    });
    findings.collect()
}
