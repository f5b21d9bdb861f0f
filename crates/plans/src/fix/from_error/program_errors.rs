//! The errors in containers' logs that come of hardening.

use clearance_model::wording::shell_word;

use super::known::{KnownError, Parts, steps};

pub(super) static ERRORS: &[KnownError] = &[
    KnownError {
        gate: "the program",
        word: "denied",
        pattern: r"(?i)(?:bind|listen|make_sock)[^\n]{0,80}?(?::|port )(\d{1,4})\b[^\n]{0,40}?permission denied|permission denied[^\n]{0,80}?(?:bind|listen|0\.0\.0\.0)[^\n]{0,40}?:(\d{1,4})\b|bind: permission denied|(?:Bind|Socket)Exception: permission denied",
        explain: |parts| {
            let port = Some(parts.any()).filter(|port| !port.is_empty()).unwrap_or("0".into());
            let all = [
                format!(
                    "set the pod's sysctl `net.ipv4.ip_unprivileged_port_start` to \"{port}\", which every level and SCC allows"
                ),
                "or listen on port 1024 or above; NET_BIND_SERVICE helps only root, or as a file capability".into(),
            ];
            steps("the process may not listen on a port below 1024", all)
        },
    },
    KnownError {
        gate: "the program",
        word: "permitted",
        pattern: r"(?i)\b(chown|changing ownership|chmod|chang(?:e|ing) permissions|setuid|setresuid|setgid|setgroups|initgroups|switching to)[^\n]{0,200}?operation not permitted",
        explain: |parts| {
            let call = parts.get(1).to_lowercase();
            let names = match () {
                () if call.contains("own") => "CHOWN",
                () if call.starts_with("ch") => "FOWNER",
                () => "SETUID and SETGID",
            };
            let all = [
                "set `securityContext.runAsUser` to the user that it changes to, or use an image that does not start as root".into(),
                format!("or run it as root with {names}, which needs `baseline` or SCC `anyuid`"),
            ];
            steps("the program expects to start as root", all)
        },
    },
    KnownError {
        gate: "the program",
        word: "read-only",
        pattern: r#"(?i)[\s"'`‘(](/[\w./@+-]*\w)[^\n/]{0,60}?read-only file system|read-only file system[^\n/]{0,40}?(/[\w./@+-]*\w)"#,
        explain: |parts| steps(format!("`{}` is on a read-only file system", parts.any()), [scratch(parts)]),
    },
    KnownError {
        gate: "the program",
        word: "denied",
        pattern: r#"(?i)[\s"'`‘(](/[\w./@+-]*\w)[^\n/]{0,60}?permission denied|permission denied[^\n/]{0,40}?(/[\w./@+-]*\w)"#,
        explain: |parts| {
            if is_data(&parts.any()) {
                let all = [
                    "on a claim, set `fsGroup`, and check with `clearance why` that the volume's driver applies it"
                        .into(),
                    "on a network share or a host path, give the files to the pod's user or group there".into(),
                    "with SELinux, `clearance selinux explain` reads the node's denials".into(),
                ];
                return steps(format!("the container's user is denied its data at `{}`", parts.any()), all);
            }
            let folder = shell_word(&folder(parts));
            let all = [
                scratch(parts),
                format!("or in the Dockerfile: RUN chgrp -R 0 {folder} && chmod -R g=u {folder}"),
                "if it is on a claim, set `fsGroup`; if on a host path, `clearance selinux explain` reads the node's denials".into(),
            ];
            steps(format!("the container's user is denied `{}`", parts.any()), all)
        },
    },
    KnownError {
        gate: "the program",
        word: "temporary",
        pattern: "No usable temporary directory found",
        explain: |_| steps("the program cannot write to `/tmp`", ["mount an `emptyDir` at `/tmp`".into()]),
    },
    KnownError {
        gate: "the program",
        word: "ping",
        pattern: r"(?i)\bping: (?:permission denied|socket: (?:operation not permitted|permission denied))",
        explain: |_| {
            let step =
                r#"set the pod's sysctl `net.ipv4.ping_group_range` to "0 2147483647", or run as root with NET_RAW"#;
            steps("the process may not open a socket for ICMP", [step.into()])
        },
    },
    KnownError {
        gate: "the program",
        word: "iptables",
        pattern: r"iptables[^\n]{0,120}?Permission denied \(you must be root\)",
        explain: |_| {
            let step = "run it with `runAsUser: 0`, and add NET_ADMIN and NET_RAW, which `baseline` forbids";
            steps("the process may not change the network's rules", [step.into()])
        },
    },
    KnownError {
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
    KnownError {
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

/// The folder in which the program tried to write. A volume cannot replace the root.
fn folder(parts: &Parts<'_>) -> String {
    let path = parts.any();
    path.rsplit_once('/').map(|(folder, _)| folder).filter(|folder| !folder.is_empty()).unwrap_or(&path).into()
}

/// Whether a path looks like one of a claim, whose files a scratch volume would hide.
fn is_data(path: &str) -> bool {
    const NAMES: [&str; 12] = [
        "bitnami",
        "data",
        "db",
        "grafana",
        "jenkins_home",
        "lost+found",
        "mnt",
        "mysql",
        "pgdata",
        "postgresql",
        "prometheus",
        "rabbitmq",
    ];
    let is_passing = ["/run/", "/var/run/", "/tmp/", "/var/cache/", "/var/log/", "/etc/"]
        .iter()
        .any(|start| path.starts_with(start));
    !is_passing && path.split('/').any(|name| NAMES.contains(&name))
}

fn scratch(parts: &Parts<'_>) -> String {
    format!(
        "if the program writes there, and it is not a claim and has no needed files, mount an `emptyDir` at `{}`",
        folder(parts)
    )
}
