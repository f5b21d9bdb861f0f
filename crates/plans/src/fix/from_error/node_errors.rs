//! The errors of the kubelet, the runtime and the kernel.

use clearance_model::wording::shell_word;

use super::known::{Explanation, KnownError, Parts, steps};

const WITH_IMAGE: &str = "`clearance check --pull` or `--images` on the manifest finds the cause in the image";

pub(super) static ERRORS: &[KnownError] = &[
    KnownError {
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
    KnownError {
        gate: "the kubelet",
        word: "runasnonroot",
        pattern: "container has runAsNonRoot and image will run as root",
        explain: |_| root_image(),
    },
    KnownError {
        gate: "the kubelet",
        word: "breaks",
        pattern: "container's runAsUser breaks non-root policy",
        explain: |_| {
            steps(
                "`runAsUser: 0` contradicts `runAsNonRoot: true`",
                ["name another user, or set `runAsNonRoot: false` on the container".into()],
            )
        },
    },
    KnownError {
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
    KnownError {
        gate: "the kubelet",
        word: "found",
        pattern: r#"(?:(?:Error|message"?|start|for volume "[^"]+" ): ["']?|(?m:^))(secret|configmap) "([^"]+)" not found"#,
        explain: |parts| {
            steps(
                format!("{} `{}` does not exist", parts.get(1), parts.get(2)),
                ["create it, or mark the reference `optional: true`".into()],
            )
        },
    },
    KnownError {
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
    KnownError {
        gate: "the kubelet",
        word: "key",
        pattern: r"couldn't find key (\S+) in (Secret|ConfigMap) ([\w./-]+)",
        explain: |parts| {
            let problem = format!("{} `{}` has no key `{}`", parts.get(2), parts.get(3), parts.get(1));
            steps(problem, ["add it, or mark the reference `optional: true`".into()])
        },
    },
    KnownError {
        gate: "the kubelet",
        word: "hostpath",
        pattern: r"hostPath type check failed: (\S+) is not a",
        explain: |parts| {
            let step = "correct the volume's `path` or `type`; `DirectoryOrCreate` makes a missing folder".into();
            steps(format!("`{}` on the node is not what the volume expects", parts.get(1)), [step])
        },
    },
    KnownError {
        gate: "the runtime",
        word: "profile",
        pattern: r#"(?i)(?:cannot|unable to|failed to) load (?:local )?(seccomp) profile|(apparmor) profile not found|Cannot enforce (AppArmor)"#,
        explain: |parts| {
            let step = "install it on each node, or set the profile's `type: RuntimeDefault`".into();
            steps(format!("the node lacks the pod's {} profile", parts.any()), [step])
        },
    },
    KnownError {
        gate: "the runtime",
        word: "chdir",
        pattern: r#"(?i)chdir to cwd \("([^"]+)"\)[^\n]{0,60}?permission denied"#,
        explain: |parts| {
            let all = [
                "set `workingDir` to a folder that any user may enter, or run as the image's own user".into(),
                format!("or in the Dockerfile: RUN chmod a+rx {}", shell_word(&parts.get(1))),
            ];
            steps(format!("the container's user may not enter `{}`", parts.get(1)), all)
        },
    },
    KnownError {
        gate: "the runtime",
        word: "mounting",
        pattern: r#"error mounting (?:"[^"]+" )?to rootfs at "([^"]+)"[^\n]{0,600}?read-only file system"#,
        explain: |parts| {
            let step = "mount it outside the ConfigMap, Secret or other read-only volume that it lies in".into();
            steps(format!("the mount point `{}` cannot be made", parts.get(1)), [step])
        },
    },
    KnownError {
        gate: "the runtime",
        word: "user",
        pattern: r"unable to find user ([\w.-]+): no matching entries|mount callback failed on \S+ no users found|\bno users found",
        explain: |_| {
            let step = "set `securityContext.runAsUser` to a number; or in the Dockerfile, give `USER` a number".into();
            steps("the image's /etc/passwd lacks its own user", [step])
        },
    },
    KnownError {
        gate: "the runtime",
        word: "exec",
        pattern: r#"exec: "([^"]+)": (?:executable file not found|stat \S+ no such file)|executable file `([^`]+)` not found"#,
        explain: |parts| {
            let step = "set `command` to a program that the image has, and check that no volume hides it".into();
            steps(format!("the container has no `{}`", parts.any()), [step, WITH_IMAGE.into()])
        },
    },
    KnownError {
        gate: "the kernel",
        word: "exec",
        pattern: r#"(?i)exec(?::| container process)? ["`]?([^\s"`]+?)["`]?: permission denied|path `([^`]+)` exists but it is not executable"#,
        explain: not_executable,
    },
    KnownError {
        gate: "the kernel",
        word: "sh:",
        pattern: r"(?i)sh: (?:\d+: )?(\S+\.sh): permission denied",
        explain: not_executable,
    },
    KnownError {
        gate: "the kernel",
        word: "permitted",
        pattern: r"(?i)exec(?: container process| user process caused)?:? (?:`?([^\s`]+?)`?: )?\x22?operation not permitted|fail to run `([^`]+)`: operation not permitted",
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
    KnownError {
        gate: "the kernel",
        word: "exec",
        pattern: r"(?i)exec(?: container process(?: \(missing dynamic library\?\))?| user process caused)?:? (?:`?[^\s`]+?`?: )?\x22?no such file or directory",
        explain: |_| {
            let step = "save a script with Unix line ends, and start FROM a base that has its interpreter or the program's C library";
            steps("the program exists, but its interpreter does not", [step.into(), WITH_IMAGE.into()])
        },
    },
    KnownError {
        gate: "the kernel",
        word: "env",
        pattern: r#"env: (?:can't execute )?['‘"]?([\w.-]+)(\\r|\r)?['’"]?: No such file or directory"#,
        explain: |parts| match parts.captures.get(2) {
            Some(_) => steps("the script has Windows line ends", ["save it with Unix line ends".into()]),
            None => steps(
                format!("a script needs `{}`, which the image lacks", parts.get(1)),
                ["in the Dockerfile, start FROM a base that has it, or install it".into()],
            ),
        },
    },
    KnownError {
        gate: "the kernel",
        word: "format",
        pattern: "(?i)exec format error",
        explain: |_| {
            let step =
                "build the image for the nodes' architecture, or select other nodes; a script needs a `#!` line".into();
            steps("the kernel cannot run the program", [step])
        },
    },
];

fn root_image() -> Explanation {
    let all = [
        "if the program can run as any user, set `securityContext.runAsUser: 65532`; or in the Dockerfile: USER 65532"
            .into(),
        "if it needs root, remove `runAsNonRoot`, which needs `baseline` or SCC `anyuid`".into(),
    ];
    steps("the image runs as root, which `runAsNonRoot: true` forbids", all)
}

fn not_executable(parts: &Parts<'_>) -> Explanation {
    let program = parts.any();
    let all = [
        "run as the image's own user; for a script in a ConfigMap, set `defaultMode: 0755`".into(),
        format!("or in the Dockerfile: RUN chmod a+rx {}, and the same for its folders", shell_word(&program)),
    ];
    steps(format!("the container's user may not execute `{program}`"), all)
}
