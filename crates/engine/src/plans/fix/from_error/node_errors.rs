//! The errors of the kubelet, the runtime and the kernel, and those in containers' logs that come of hardening.

use super::known::{Explanation, Known, Parts, steps};
use crate::wording::shell_word;

const WITH_IMAGE: &str = "`clearance check --pull` or `--images` on the manifest finds the cause in the image";

pub(super) static ERRORS: &[Known] = &[
    Known {
        gate: "the kubelet",
        word: "non-numeric",
        pattern: r"container has runAsNonRoot and image has non-numeric user \(([^)]*)\)",
        explain: |parts| {
            let name = parts.get(1);
            if name == "root" {
                return root_image();
            }
            let all = [
                format!(
                    "set `securityContext.runAsUser` to the UID of `{name}`, which `clearance fix --pull` looks up"
                ),
                "or in the Dockerfile, give `USER` that number".into(),
            ];
            steps(format!("the kubelet cannot tell that the image's user `{name}` is not root"), all)
        },
    },
    Known {
        gate: "the kubelet",
        word: "runasnonroot",
        pattern: "container has runAsNonRoot and image will run as root",
        explain: |_| root_image(),
    },
    Known {
        gate: "the kubelet",
        word: "breaks",
        pattern: "container's runAsUser breaks non-root policy",
        explain: |_| {
            steps(
                "`runAsUser: 0` stands beside `runAsNonRoot: true`",
                ["name another user, or set `runAsNonRoot: false` on the container".into()],
            )
        },
    },
    Known {
        gate: "the kubelet",
        word: "sysctl",
        pattern: r#"forbidden sysctl: "([^"]+)" not (?:allowlisted|whitelisted|allowed)"#,
        explain: |parts| {
            let name = parts.get(1);
            let step = format!(
                "remove it from `securityContext.sysctls`, or put `{name}` into the kubelets' `allowedUnsafeSysctls`"
            );
            steps(format!("the kubelet does not allow sysctl `{name}`"), [step])
        },
    },
    Known {
        gate: "the kubelet",
        word: "found",
        pattern: r#"(?:Error|message"?|for volume "[^"]+" ): ["']?(secret|configmap) "([^"]+)" not found"#,
        explain: |parts| {
            steps(
                format!("{} `{}` does not exist", parts.get(1), parts.get(2)),
                ["create it, or mark the reference `optional: true`".into()],
            )
        },
    },
    Known {
        gate: "the kubelet",
        word: "pull",
        pattern: r#"(?:Failed to pull|Back-off pulling) image "([^"]+)""#,
        explain: |parts| {
            steps(
                format!("image `{}` cannot be pulled", parts.get(1)),
                ["check its name and tag, and `imagePullSecrets`".into()],
            )
        },
    },
    Known {
        gate: "the runtime",
        word: "user",
        pattern: r"unable to find user ([\w.-]+): no matching entries|mount callback failed on \S+ no users found|\bno users found",
        explain: |_| {
            let step = "set `securityContext.runAsUser` to a number; or in the Dockerfile, give `USER` a number".into();
            steps("the image's /etc/passwd lacks its own user", [step])
        },
    },
    Known {
        gate: "the runtime",
        word: "exec",
        pattern: r#"exec: "([^"]+)": (?:executable file not found|stat \S+ no such file)|executable file `([^`]+)` not found"#,
        explain: |parts| {
            let step = "set `command` to a program that the image has, and see that no volume hides it".into();
            steps(format!("the container has no `{}`", parts.any()), [step, WITH_IMAGE.into()])
        },
    },
    Known {
        gate: "the kernel",
        word: "exec",
        pattern: r#"(?i)exec(?::| container process)? ["`]?([^\s"`]+?)["`]?: permission denied|path `([^`]+)` exists but it is not executable"#,
        explain: |parts| {
            let program = parts.any();
            let all = [
                "run as the image's own user; for a script in a ConfigMap, set `defaultMode: 0755`".into(),
                format!("or in the Dockerfile: RUN chmod a+rx {}, and the same for its folders", shell_word(&program)),
            ];
            steps(format!("the container's user may not execute `{program}`"), all)
        },
    },
    Known {
        gate: "the kernel",
        word: "exec",
        pattern: r"(?i)exec(?: container process| user process caused)?:? (?:`?(/[^\s`]+?)`?: )?\x22?operation not permitted",
        explain: |parts| {
            let program = Some(parts.any()).filter(|path| !path.is_empty()).unwrap_or("PROGRAM".into());
            let all = [
                "put it into `securityContext.capabilities.add`: most often it is NET_BIND_SERVICE, which `restricted` allows".into(),
                format!("or in the Dockerfile: RUN setcap -r {}", shell_word(&program)),
                WITH_IMAGE.into(),
            ];
            steps(format!("the file of `{program}` has a capability that the container dropped"), all)
        },
    },
    Known {
        gate: "the kernel",
        word: "exec",
        pattern: r"(?i)exec(?: container process(?: \(missing dynamic library\?\))?| user process caused)?:? (?:`?[^\s`]+?`?: )?\x22?no such file or directory",
        explain: |_| {
            let step = "save a script with Unix line ends, and start FROM a base that has its interpreter or the program's C library";
            steps("the program exists, and its interpreter does not", [step.into(), WITH_IMAGE.into()])
        },
    },
    Known {
        gate: "the kernel",
        word: "format",
        pattern: "(?i)exec format error",
        explain: |_| {
            let step =
                "build the image for the nodes' architecture, or select other nodes; a script needs a `#!` line".into();
            steps("the kernel cannot run the program", [step])
        },
    },
    Known {
        gate: "the program",
        word: "denied",
        pattern: r"(?i)(?:bind|listen|make_sock)[^\n]{0,80}?(?::|port )(\d{1,4})\b[^\n]{0,40}?permission denied|permission denied[^\n]{0,80}?(?:bind|listen|0\.0\.0\.0)[^\n]{0,40}?:(\d{1,4})\b|bind: permission denied",
        explain: |parts| {
            let port = Some(parts.any()).filter(|port| !port.is_empty()).unwrap_or("0".into());
            let all = [
                format!(
                    "set the pod's sysctl `net.ipv4.ip_unprivileged_port_start` to \"{port}\", which every level and SCC allows"
                ),
                "or listen on a port from 1024; NET_BIND_SERVICE helps only root, or a program whose file has it"
                    .into(),
            ];
            steps("the process may not listen on a port below 1024", all)
        },
    },
    Known {
        gate: "the program",
        word: "permitted",
        pattern: r"(?i)\b(chown|changing ownership|chmod|changing permissions|setuid|setresuid|setgid|setgroups|initgroups|switching to)[^\n]{0,200}?operation not permitted",
        explain: |parts| {
            let call = parts.get(1).to_lowercase();
            let names = match () {
                () if call.contains("own") => "CHOWN",
                () if call.starts_with("ch") => "FOWNER",
                () => "SETUID and SETGID",
            };
            let all = [
                "set `securityContext.runAsUser` to the user that it changes to, or use an image that does not start as root".into(),
                format!("or run it as root with {names}, which takes `baseline` or SCC `anyuid`"),
            ];
            steps("the program expects to start as root", all)
        },
    },
    Known {
        gate: "the program",
        word: "read-only",
        pattern: r#"(?i)[\s"'`‘(](/[\w./@+-]*\w)[^\n/]{0,60}?read-only file system|read-only file system[^\n/]{0,40}?(/[\w./@+-]*\w)"#,
        explain: |parts| steps(format!("`{}` is on a read-only file system", parts.any()), [scratch(parts)]),
    },
    Known {
        gate: "the program",
        word: "denied",
        pattern: r#"(?i)[\s"'`‘(](/[\w./@+-]*\w)[^\n/]{0,60}?permission denied|permission denied[^\n/]{0,40}?(/[\w./@+-]*\w)"#,
        explain: |parts| {
            let folder = shell_word(&folder(parts));
            let all = [
                scratch(parts),
                format!("or in the Dockerfile: RUN chgrp -R 0 {folder} && chmod -R g=u {folder}"),
                "if it is on a claim, set `fsGroup`; if on a host path, `clearance selinux explain` reads the node's denials".into(),
            ];
            steps(format!("the container's user is denied `{}`", parts.any()), all)
        },
    },
    Known {
        gate: "the program",
        word: "sudo",
        pattern: r#"sudo: (?:The "no new privileges" flag is set|effective uid is not 0)"#,
        explain: |_| {
            let step =
                "do that work in the Dockerfile, or set `allowPrivilegeEscalation: true`, which `restricted` forbids"
                    .into();
            steps("sudo cannot gain privileges", [step])
        },
    },
    Known {
        gate: "the program",
        word: "id",
        pattern: r"could not look up effective user ID|getpwuid\(\): uid not found|cannot find name for user ID|No user exists for uid",
        explain: |_| {
            steps(
                "the program wants a name for its UID",
                ["set `securityContext.runAsUser` to a user of the image's /etc/passwd".into()],
            )
        },
    },
];

fn root_image() -> Explanation {
    let all = [
        "if the program runs as any user, set `securityContext.runAsUser: 65532`; or in the Dockerfile: USER 65532"
            .into(),
        "if it needs root, remove `runAsNonRoot`, which takes `baseline` or SCC `anyuid`".into(),
    ];
    steps("the image runs as root, beside `runAsNonRoot: true`", all)
}

/// The folder in which the program tried to write. A volume cannot replace the root.
fn folder(parts: &Parts<'_>) -> String {
    let path = parts.any();
    path.rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty()).unwrap_or(&path).into()
}

fn scratch(parts: &Parts<'_>) -> String {
    format!(
        "if the program writes there, and needs no file of the image in it, mount an `emptyDir` at `{}`",
        folder(parts)
    )
}
