//! The kubelet, the runtime or the kernel stops a container.

use clearance_model::{
    pod::pod_context,
    route::Route,
    wording::{shell_word, ticked},
};
use clearance_node::{
    data,
    start::{ContainerStart, StartFailure, StartProblem},
};

use super::{missing, setting_failures, shared};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "will-not-start",
    severity: Severity::Error,
    properties: &[],
    summary: "A container is admitted, and will not start",
    explanation: "\
After admission, a container can still fail at three steps. The kubelet fetches the ConfigMap and Secret keys that the
pod names, and checks `runAsNonRoot` and sysctls. The runtime sets up the mounts, and looks up the user and the
program. The kernel runs the program. The message is worded as the pod's event or the container's log would be.
Some of these checks need the image: pass `--images` or `--pull`. The cure is given for the manifest and for the
Dockerfile. If a typical node would stop the container but some nodes may not, the finding is a warning.",
    flags: shared::WITH_IMAGES,
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {runAsNonRoot: true}
  containers:
    - name: web
      image: registry.example/shop:1
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 1000}
  containers:
    - name: web
      image: registry.example/shop:1
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let (mut findings, mut is_lacking) = (Vec::new(), false);
    for start in shared::starts(judged) {
        is_lacking |= matches!(start.stop, Some(StartFailure::Missing(_)));
        findings.extend(finding(judged, &start).or_else(|| at_risk(judged, &start)));
    }
    // What stops the whole pod stops all containers for one reason.
    findings.dedup_by(|one, other| one.label.place == other.label.place && one.help == other.help);
    let lacking = is_lacking.then(|| data::missing(judged.view, judged.workload, &judged.pod)).into_iter().flatten();
    findings.extend(lacking.map(|lacking| {
        let container = lacking.container.and_then(|slot| judged.pod.container(slot));
        let subject = container.map_or("the pod".into(), |container| format!("container `{}`", container.name));
        let (route, message) =
            (judged.workload.pod_route(&lacking.route), format!("{subject} will not start: {lacking}"));
        missing::explained(Finding::new(&RULE, judged.workload, route, message), &lacking)
    }));
    findings
}

fn finding(judged: &Judged<'_>, start: &ContainerStart<'_>) -> Option<Finding> {
    let stop = start.stop.as_ref()?;
    let (route, label, help) = setting_failures::describe(start, stop).or_else(|| describe(judged, start, stop))?;
    let mut finding = shared::finding(&RULE, judged, start, &StartProblem::Stop(stop.clone()), &route, &help);
    finding.notes.extend(judged.view.runtime_assumption().filter(|_| stop.is_of_runtime()));
    Some(finding.label(label))
}

fn at_risk(judged: &Judged<'_>, start: &ContainerStart<'_>) -> Option<Finding> {
    let doubt = start.doubt.as_ref().filter(|_| start.is_at_risk)?;
    let message = format!("container `{}` may not start", start.container.name);
    let finding = Finding::new(&RULE, judged.workload, judged.workload.pod_route(&start.slot.route()), message);
    Some(
        finding
            .severity(Severity::Warning)
            .label(format!("it depends on {doubt}"))
            .help("change that setting, or waive this rule if the container starts on your nodes"),
    )
}

/// The field, the words under it, and the cure.
fn describe(judged: &Judged<'_>, start: &ContainerStart<'_>, stop: &StartFailure) -> Option<(Route, String, String)> {
    let written = judged.workload.pod.container(start.slot).unwrap_or(start.container);
    let (context, image) = (&written.security_context, start.slot.route().to("image"));
    let command = if written.command.is_empty() { image.clone() } else { start.slot.route().to("command") };
    let non_root = match judged.workload.pod.spec.security_context.run_as_non_root.or(context.run_as_non_root) {
        Some(_) => shared::inherited(start, "runAsNonRoot", context.run_as_non_root.is_some()),
        None => image.clone(),
    };
    let own_uid = start.image.and_then(|image| image.uid());
    let words = |route, label: &str, help: &str| (route, label.into(), help.into());
    Some(match stop {
        StartFailure::OtherProcessor { program, built } => {
            (command, format!("`{program}` is built for {built}"), "build it for the image's own architecture".into())
        }
        StartFailure::NoInterpreter { program, interpreter } if interpreter.is_empty() => (
            command,
            format!("the first line of `{program}` names no program of the image"),
            "make that line name a program in the image, and use Unix line ends".into(),
        ),
        StartFailure::Sysctl { index, is_of_host, .. } => words(
            pod_context("sysctls").to(*index),
            if *is_of_host {
                "the pod shares this setting with its node"
            } else {
                "this sysctl cannot be set for one pod"
            },
            "remove it, and set it on the nodes",
        ),
        StartFailure::RootByNumber => words(
            shared::inherited(start, "runAsUser", context.run_as_user.is_some()),
            "UID 0 contradicts `runAsNonRoot: true`",
            "name another user, or set `runAsNonRoot: false` on the container",
        ),
        StartFailure::NamedUser(name) if own_uid != Some(0) => {
            let uid = own_uid.map_or("UID".into(), |uid| uid.to_string());
            let help = format!("set `runAsUser: {uid}` on the container; or in the Dockerfile: USER {uid}");
            (non_root, format!("the image has `USER {name}`, and the kubelet can verify only a numeric user"), help)
        }
        StartFailure::RootImage | StartFailure::NamedUser(_) => words(
            non_root,
            "the image's user is root",
            "if the program can run as any user, set `runAsUser: 65532`; or in the Dockerfile: USER 65532",
        ),
        StartFailure::NoSuchUser(name) => (
            image,
            format!("its /etc/passwd has no `{name}`"),
            "set `runAsUser` to a number; or in the Dockerfile, give `USER` a number".into(),
        ),
        StartFailure::Architecture { wanted, built } => (
            image,
            format!("built for {built}, and the pod runs on {wanted} nodes"),
            format!("select {built} nodes; or build with --platform linux/{wanted}"),
        ),
        StartFailure::NoCommand => {
            words(image, "has no `ENTRYPOINT` and no `CMD`", "set `command`; or in the Dockerfile: CMD")
        }
        StartFailure::NotFound(program) => (
            command,
            format!("the image has no `{program}`"),
            "set `command` to a program that the image has; or in the Dockerfile, COPY it there".into(),
        ),
        StartFailure::Hidden { program, mount } => (
            start.slot.route().to("volumeMounts").to(*mount).to("mountPath"),
            format!("the volume hides `{program}`"),
            "mount the volume elsewhere; or in the Dockerfile, keep the program outside that folder".into(),
        ),
        StartFailure::InData { program, .. } => (
            command,
            format!("`{program}` is a key with a mode that does not let the user execute it"),
            "set the volume's `defaultMode: 0755`, or put the script's interpreter first in `command`".into(),
        ),
        StartFailure::Denied { by, .. } => {
            let as_own = own_uid.filter(|_| !start.cure(&StartProblem::Stop(stop.clone())).is_empty());
            let manifest = as_own.map(|uid| format!("run as the image's user, with `runAsUser: {uid}`; or "));
            let help = format!("{}in the Dockerfile: RUN chmod a+rx {}", manifest.unwrap_or_default(), shell_word(by));
            (command, format!("{}, and the mode of `{by}` denies it access", shared::user(start)), help)
        }
        StartFailure::NoProgram(program) => (
            command,
            format!("`{program}` is not a binary, and has no `#!` line"),
            "put its interpreter first in `command`; or start the script with a `#!` line".into(),
        ),
        StartFailure::NoInterpreter { program, interpreter }
        | StartFailure::NotFoundByEnv { script: program, word: interpreter } => match interpreter.strip_suffix('\r') {
            Some(_) => (
                command,
                format!("the first line of `{program}` ends with a carriage return"),
                format!(
                    "save it with Unix line ends; or in the Dockerfile: RUN sed -i 's/\\r$//' {}",
                    shell_word(program)
                ),
            ),
            None => (
                command,
                format!("`{program}` needs `{interpreter}`, which the image lacks"),
                format!("in the Dockerfile, start FROM a base that has `{interpreter}`, or install it"),
            ),
        },
        StartFailure::LostCapabilities { program, lost } => (
            start.slot.context("capabilities"),
            format!("the file of `{program}` has {}, which the container lacks", ticked(lost.names())),
            format!(
                "put {} into `capabilities.add`; or in the Dockerfile: RUN setcap -r {}",
                ticked(lost.names()),
                shell_word(program)
            ),
        ),
        _ => return None,
    })
}
