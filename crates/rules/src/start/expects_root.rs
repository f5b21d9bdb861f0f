//! An image that was built for root gets another user.

use clearance_model::wording::ticked;
use clearance_node::start::StartProblem;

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
The image has no `USER`, or `USER` is root, and admission assigns another UID. The program starts, but it cannot
switch users, or write to root's files outside the folders that the image declares.
The finding is a warning if the image suggests that the program will try to write there: it has an empty folder with
the program's name under `/var/cache`, `/var/lib`, `/var/log` or `/var/run`, as stock nginx has. In that case it is
also reported for a UID that the manifest sets.",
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
        let state = start.problems().into_iter().find_map(|problem| match problem {
            StartProblem::StateOfRoot(folders) => Some(folders),
            _ => None,
        });
        let is_for_root = start.image.is_some_and(|image| image.uid() == Some(0));
        let uid = start.uid.filter(|uid| *uid != 0 && (named.is_none() || state.is_some()) && is_for_root)?;
        let message = format!("container `{}` will run as UID {uid}, but its image expects root", start.container.name);
        let finding =
            Finding::new(&RULE, judged.workload, judged.workload.pod_route(&start.slot.route().to("image")), message);
        let as_root = shared::as_user(judged, &start, 0, "set `runAsUser: 0`".into());
        let dockerfile = "in the Dockerfile, let group 0 write to the program's folders, and end with: USER 65532";
        Some(match state {
            Some(folders) => finding
                .severity(Severity::Warning)
                .label(format!("it cannot write to {}, which the image made for its program", ticked(folders)))
                .help(format!("use an image that runs as any user; or {as_root}; or {dockerfile}")),
            None => finding
                .label("it cannot write to what root owns, or change its user")
                .help(format!("if it needs root, {as_root}; or {dockerfile}")),
        })
    });
    findings.collect()
}
