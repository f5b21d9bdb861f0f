//! The errors that come before the runtime looks for the program: of the scheduler, of volumes and of the sandbox.

use clearance_model::wording::shell_word;

use super::known::{KnownError, steps};

/// A message that has one cause and one cure. `$1` stands for the first group that takes part.
macro_rules! plain {
    ($gate:literal, $word:literal, $pattern:literal, $problem:literal, $step:literal) => {
        KnownError {
            gate: $gate,
            word: $word,
            pattern: $pattern,
            explain: |parts| steps($problem.replace("$1", &parts.any()), [$step.replace("$1", &parts.any())]),
        }
    };
}

pub(super) static ERRORS: &[KnownError] = &[
    plain!(
        "SELinux",
        "avc:",
        r"avc: denied \{ ([^}\n]+?) \}[^\n]*",
        "SELinux denied `$1`",
        "give the node's log to `clearance selinux explain`, which finds the least remedy"
    ),
    plain!(
        "the scheduler",
        "persistentvolumeclaim",
        r#"(?:0/\d+ nodes are available: )?persistentvolumeclaim "([^"]+)" not found"#,
        "claim `$1` does not exist",
        "create it in the pod's namespace, or correct `claimName`"
    ),
    KnownError {
        gate: "the scheduler",
        word: "available",
        pattern: r"0/\d+ nodes are available: ([^\n]+?)(?:\. preemption:[^\n]*|(?m:$))",
        explain: |parts| {
            let reasons = parts.get(1);
            let cures = [
                ("affinity/selector", "compare `nodeSelector` and the node affinity with the nodes' labels"),
                ("taint", "add a toleration, if the tainted nodes are meant for the pod"),
                ("Insufficient", "request less, or add a node"),
                ("unbound", "check that each claim has a StorageClass that exists"),
                ("free ports", "remove the `hostPort`, or run one such pod on a node"),
            ];
            let cures = cures.into_iter().filter(|(words, _)| reasons.contains(words)).map(|(_, cure)| cure);
            let last = "`clearance check --cluster` tells whether any node could ever take the pod";
            (format!("no node takes the pod: {reasons}"), cures.chain([last]).map(String::from).collect(), None)
        },
    },
    KnownError {
        gate: "NodeRestriction",
        word: "labels",
        pattern: r"labels specified with --node-labels: \[([^\]]+)\]|is not allowed to (?:modify|set the following) labels: ([\w./-]+(?:, [\w./-]+)*)",
        explain: |parts| {
            let labels = parts.any();
            let first = shell_word(labels.split([' ', ',']).next().unwrap_or_default());
            let all = [
                "remove it from the kubelet's `--node-labels`, or use a label under `node.kubernetes.io`".into(),
                format!("once the node has joined, run: kubectl label node NODE {first}="),
            ];
            steps(format!("a kubelet may not give itself `{labels}`"), all)
        },
    },
    plain!(
        "NodeRestriction",
        "modify",
        r#"is not allowed to modify node(?: "([^"]+)")?"#,
        "the name in a kubelet's certificate differs from its Node's",
        "issue the certificate for the Node's name, or set the kubelet's `--hostname-override` to the certificate's"
    ),
    plain!(
        "NodeRestriction",
        "pod",
        r"can not create pods that reference ([\w-]+)|a mirror pod may not (?:reference|use) ([\w-]+)",
        "a static pod refers to an object of the API, so its mirror pod is refused",
        "take the reference out, and mount the node's own files with `hostPath`"
    ),
    plain!(
        "Validation",
        "duplicate",
        r"duplicate entries for key (\[[^\]]+\])",
        "a list has two entries with `$1`, which server-side apply refuses",
        "remove one of them"
    ),
    plain!(
        "the kubelet",
        "non-existent",
        r"references non-existent (?:config|secret) key: ([\w.-]+)",
        "a volume's `items` name the key `$1`, which its ConfigMap or Secret lacks",
        "add the key, correct its name, or mark the volume `optional: true`"
    ),
    plain!(
        "the kubelet",
        "missing",
        r"missing value for ([A-Za-z_][\w.-]*)(?m:\W*$)",
        "`subPathExpr` names the variable `$1`, which has no value",
        "give `$1` a value in the container's `env`"
    ),
    plain!(
        "the kubelet",
        "subpath",
        r#"failed to (?:prepare subPath|create subPath directory) for volumeMount "([^"]+)""#,
        "the `subPath` of volume `$1` cannot be made",
        "name a key or a folder that the volume has"
    ),
    plain!(
        "the kubelet",
        "strict",
        "SupplementalGroupsPolicy=Strict is not supported",
        "the node's runtime lacks `supplementalGroupsPolicy: Strict`",
        "remove it, or run containerd 2"
    ),
    plain!(
        "the kubelet",
        "namespaces",
        "runtime does not support user namespaces",
        "the node's runtime lacks user namespaces",
        "remove `hostUsers: false`, or run containerd 2"
    ),
    plain!(
        "the kubelet",
        "fqdn",
        r"FQDN (\S+) is too long",
        "the host name `$1` is over 64 characters",
        "remove `setHostnameAsFQDN`, or shorten the names"
    ),
    plain!(
        "the kubelet",
        "image",
        r#"couldn't parse image (?:name|reference) "([^"]+)""#,
        "`$1` is not a valid image name",
        "write the repository in lower case, and check that no placeholder is left"
    ),
    plain!(
        "the runtime",
        "without",
        r#"user group "(\d+)" is specified without user"#,
        "the pod has `runAsGroup: $1` and no `runAsUser`, which containerd refuses",
        "set `runAsGroup` on each container instead, or `runAsUser` on the pod"
    ),
    plain!(
        "the runtime",
        "id",
        r"container ID (\d+) cannot be mapped to a host ID|cannot set[ug]id to unmapped [ug]id (\d+)",
        "the pod's user namespace has no ID $1",
        "use an ID up to 65535, or remove `hostUsers: false`"
    ),
    plain!(
        "the runtime",
        "setgroups",
        "unable to setup user: setgroups: invalid argument",
        "the pod's user namespace lacks one of its groups",
        "keep `fsGroup` and `supplementalGroups` up to 65535, or remove `hostUsers: false`"
    ),
    plain!(
        "the runtime",
        "sysctl",
        r"failed to write sysctl (\S+) =[^\n]*?invalid argument",
        "the kernel refuses the value of sysctl `$1`",
        "write what /proc/sys takes: whole numbers within the setting's range"
    ),
    plain!(
        "the runtime",
        "capability",
        r#"unknown capability "([^"]+)" to (?:add|drop)"#,
        "CRI-O knows no capability `$1`",
        "write `ALL` or a name from capabilities(7) in `securityContext.capabilities`"
    ),
    plain!(
        "the runtime",
        "attr/",
        r"attr/(?:keycreate|exec): invalid argument",
        "the node's SELinux policy has no such label for a process",
        "correct `seLinuxOptions`: `type` is a domain that the node has, and `level` is like `s0:c26,c5`"
    ),
    plain!(
        "the runtime",
        "memory",
        r"container init was OOM-killed|memory limit \d+ too low|unable to apply cgroup configuration[^\n]*?cannot allocate memory",
        "the memory limit is less than the runtime itself needs",
        "write `resources.limits.memory` in `Mi`, as in `128Mi`; `m` means a thousandth of a byte"
    ),
    plain!(
        "the kubelet",
        "space",
        r#"SetUp failed for volume "kube-api-access-[^\n]*?no space left on device"#,
        "the token's volume is as small as the pod's memory limit",
        "write `resources.limits.memory` in `Mi`, as in `128Mi`; `m` means a thousandth of a byte"
    ),
    plain!(
        "the runtime",
        "cwd",
        "Cwd must be an absolute path",
        "the working directory is relative",
        "set `workingDir` to an absolute path"
    ),
    plain!(
        "the runtime",
        "mkdir",
        r"container init: mkdir (\S+): (?:not a directory|read-only file system)",
        "the working directory `$1` is a file, or is missing from a read-only volume",
        "set `workingDir` to a folder that exists"
    ),
    plain!(
        "the runtime",
        "command",
        "no command specified",
        "the image has no `ENTRYPOINT` and no `CMD`",
        "set `command`; or in the Dockerfile: CMD"
    ),
    plain!(
        "the runtime",
        "mounting",
        r#"error mounting (?:"[^"]+" )?to rootfs at "([^"]+)"[^\n]{0,600}?not a directory"#,
        "a file is mounted on a folder at `$1`, or a folder on a file",
        "to mount one file, give `subPath` a key that exists, and a path outside any other ConfigMap or Secret"
    ),
    plain!(
        "the runtime",
        "mounting",
        r#"error mounting (?:"[^"]+" )?to rootfs at "([^"]+)"[^\n]{0,600}?(?:cannot be mounted because|is on the top of rootfs|no such file or directory)"#,
        "the runtime lets no volume be mounted at `$1`",
        "choose another `mountPath`"
    ),
    plain!(
        "the runtime",
        "mask",
        "can't mask paths: open /dev/null",
        "a volume at `/dev` hides the devices that the runtime needs",
        "choose another `mountPath`"
    ),
    plain!(
        "the kernel",
        "too",
        "argument list too long",
        "an argument or a variable has 128 KiB or more",
        "mount the value as a file"
    ),
    plain!(
        "the runtime",
        "contains",
        "contains nul byte|string field contains invalid UTF-8",
        "a variable has a binary value, most often from a Secret",
        "mount the value as a file, or check that it was encoded once and not twice"
    ),
];
