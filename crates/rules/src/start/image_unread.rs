//! Images were asked for, and one does not decide its container.

use clearance_node::start::{ContainerStart, SysctlPermission, sysctls};

use super::shared;
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "start-not-judged",
    severity: Severity::Note,
    properties: &[],
    summary: "Whether a container starts was not judged",
    explanation: "\
With `--images` or `--pull`, this rule names each container whose start still cannot be decided: its image was not
supplied, or its program is in a volume or depends on a variable. If the image could not be read from its registry,
the finding is a warning.",
    flags: shared::WITH_IMAGES,
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: registry.example/other:1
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
    // Such a sysctl has a rule of its own.
    let awaits_consent =
        sysctls(&judged.pod, judged.view.kube_version).any(|(.., consent)| consent == SysctlPermission::Needed);
    let open = shared::starts_with_images(judged).filter(|start| start.starts.is_none() && !start.is_at_risk);
    open.filter(|start| start.image.is_none() || !awaits_consent).map(|start| finding(judged, &start)).collect()
}

fn finding(judged: &Judged<'_>, start: &ContainerStart<'_>) -> Finding {
    let message = format!("whether container `{}` starts is not known", start.container.name);
    let finding =
        Finding::new(&RULE, judged.workload, judged.workload.pod_route(&start.slot.route().to("image")), message);
    let failure =
        judged.view.settings.images.as_ref().and_then(|images| images.0.get(&start.container.image)?.as_ref().err());
    match (&start.doubt, failure) {
        (Some(doubt), _) => finding.label(format!("it depends on {doubt}")),
        (None, Some(reason)) => finding
            .severity(Severity::Warning)
            .label(format!("cannot be read: {reason}"))
            .help("check the name and your login to the registry, or pass a copy with --images"),
        (None, None) => finding.label("not among the images").help("pass it with --images, or use --pull"),
    }
}
