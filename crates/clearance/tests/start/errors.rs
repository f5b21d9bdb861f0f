//! `fix --from-error` on what people paste.

use clearance_testkit::test;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Desk, text};

const VIOLATION: &str = r#"pods "web-5f876cbdc4-4rmkv" is forbidden: violates PodSecurity "restricted:latest": allowPrivilegeEscalation != false (container "web" must set securityContext.allowPrivilegeEscalation=false), unrestricted capabilities (container "web" must set securityContext.capabilities.drop=["ALL"]), seccompProfile (pod or container "web" must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost")"#;
const BY_SCCS: &str = r#"pods "db-0" is forbidden: unable to validate against any security context constraint: [provider "anyuid": Forbidden: not usable by user or serviceaccount, provider restricted-v2: .containers[0].runAsUser: Invalid value: 999: must be in the ranges: [1000680000, 1000689999]]"#;
const NO_ACCOUNT: &str =
    r#"pods "api-59fd945466-" is forbidden: error looking up service account shop/api: serviceaccount "api" not found"#;
const NAMED_USER: &str = r#"container has runAsNonRoot and image has non-numeric user (app), cannot verify user is non-root (pod: "cart-7b964cb978-tjhwc_shop(1)", container: cart)"#;

fn advice(log: &str) -> Vec<Value> {
    let desk = Desk::new(&Value::Null);
    desk.write("log", log);
    desk.run("fix --from-error log -o json").json()["advice"].as_array().unwrap().clone()
}

fn folded(message: &str, width: usize, joint: &str) -> String {
    let lines = message
        .split(' ')
        .map(String::from)
        .coalesce(|line, word| if line.len() < width { Ok(format!("{line} {word}")) } else { Err((line, word)) });
    lines.into_iter().join(joint)
}

#[test]
fn a_message_means_the_same_however_it_is_shown() {
    for message in [VIOLATION, BY_SCCS, NO_ACCOUNT, NAMED_USER] {
        let (expected, quoted) = (advice(message), json!(message).to_string());
        let forms = [
            format!(
                "status:\n  conditions:\n  - message: '{}'\n    type: ReplicaFailure\n",
                folded(message, 30, "\n      ")
            ),
            format!("    message: {}\n    reason: FailedCreate\n", folded(&quoted, 70, "\\\n      \\ ")),
            format!("  Warning  FailedCreate  4s (x3 over 9s)  replicaset-controller  Error creating: {message}\r\n"),
            format!("Error: INSTALLATION FAILED: 1 error occurred:\n\t* {message}\n\n"),
            json!({"level": "error", "msg": format!("one or more objects failed to apply, reason: {message}")})
                .to_string(),
            format!("│ Error: {}\n", folded(message, 60, "\n│ ")),
            message.as_bytes().chunks(47).map(String::from_utf8_lossy).join("\n"),
        ];
        assert_eq!(expected.len(), 1);
        forms.iter().for_each(|form| assert_eq!(advice(form), expected, "{form}"));
    }
}

#[test]
fn each_workload_is_named_once_and_none_is_dropped() {
    let again = VIOLATION.replace("4rmkv", "8j2mw");
    let events = [
        ("FailedCreate", "replicaset/web-5f876cbdc4", VIOLATION),
        ("FailedCreate", "replicaset/web-5f876cbdc4", &again),
        ("FailedCreate", "statefulset/db", BY_SCCS),
        ("FailedScheduling", "pod/big-7b964cb978-tjhwc", "0/3 nodes are available"),
        ("FailedCreate", "replicaset/api-59fd945466", NO_ACCOUNT),
        ("Failed", "pod/cart-7b964cb978-tjhwc", NAMED_USER),
        ("BackOff", "pod/cart-7b964cb978-tjhwc", "Back-off restarting failed container"),
    ];
    let all = advice(
        &events
            .iter()
            .map(|(reason, object, message)| format!("4s   Warning   {reason}   {object}   {message}\n"))
            .join(""),
    );
    assert_eq!(
        all.iter().map(|one| text(&one["problem"]).split(':').next().unwrap()).collect_vec(),
        ["web", "db", "api", "cart", "big"]
    );
    assert!(
        ["remove `securityContext.runAsUser`", "add-scc-to-user nonroot-v2"]
            .iter()
            .all(|words| all[1].to_string().contains(words))
    );
    assert_eq!((&all[1]["objects"], &all[2]["objects"][0]["kind"]), (&json!([]), &json!("ServiceAccount")));
    let described = advice(
        "Name:         cart-7b964cb978-tjhwc\nEvents:\n  Warning  Failed  2s  kubelet  Error: container has runAsNonRoot and image will run as root\n",
    );
    assert!(text(&described[0]["problem"]).starts_with("cart: the image runs as root"));
}

#[test]
fn each_known_error_has_its_own_cure() {
    let cases = [
        ("maximum cpu usage per Container is 500m, but limit is 2", "`resources.limits.cpu` to at most 500m"),
        (
            "minimum memory usage per Pod is 1Gi.  No request is specified",
            "`resources.requests.memory` to at least 1Gi",
        ),
        ("cpu max limit to request ratio per Container is 2, but provided ratio is 4.000000", "within 2 times"),
        ("failed quota: team: must specify cpu for: a,b; limits.memory for: a", "`resources.limits.memory` on: a"),
        ("exceeded quota: team, requested: pods=1, used: pods=4, limited: pods=4", "raised above pods=4"),
        ("status unknown for quota: team, resources: pods", "try again"),
        ("no PriorityClass with name high was found", "remove `priorityClassName`"),
        (
            "the integer value of priority (5) must not be provided in pod spec; priority admission controller computed 0",
            "remove `priority`",
        ),
        (r#"pod rejected: RuntimeClass "kata" not found"#, "remove `runtimeClassName`"),
        (
            "conflict: runtimeClass.scheduling.nodeSelector[zone] = a; pod.spec.nodeSelector[zone] = b",
            "remove `nodeSelector[zone]`",
        ),
        (r#"failed to retrieve the required SCC "own": not found"#, "required-scc"),
        ("PodSecurityPolicy: unable to admit pod: []", "`use` on one"),
        (
            "web uses an inline volume provided by CSIDriver a.io and namespace shop has a pod security enforce level that is lower than privileged",
            "oc label csidriver a.io",
        ),
        (
            "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: set an\n  owner",
            "do as it says: set an owner",
        ),
        (r#"pods "a" is forbidden: policy 'p' with binding 'b' denied request: no key"#, "MutatingAdmissionPolicy `p`"),
        (
            "admission webhook \"validate.kyverno.svc-fail\" denied the request: \n\nresource Deployment/shop/web was blocked due to the following policies \n\nlabels:\n  team: 'label is required'",
            "web: a Kyverno policy",
        ),
        (r#"admission webhook "validation.gatekeeper.sh" denied the request: [owner] add one"#, "[owner] add one"),
        (r#"admission webhook "mesh.example" denied the request: no"#, "webhook `mesh.example` refuses"),
        (r#"failed calling webhook "mesh.example": timeout"#, "does not answer"),
        (r#"Deployment.apps "web" is invalid: spec.selector: Required value"#, "correct: spec.selector"),
        ("container's runAsUser breaks non-root policy", "runAsNonRoot: false"),
        (r#"Pod was rejected: forbidden sysctl: "net.core.somaxconn" not allowlisted"#, "allowedUnsafeSysctls"),
        (r#"Error: secret "keys" not found"#, "optional: true"),
        (r#"Failed to pull image "web:9": not found"#, "imagePullSecrets"),
        ("unable to find user app: no matching entries in passwd file", "runAsUser"),
        (
            r#"unable to start container process: exec: "bash": executable file not found in $PATH: unknown"#,
            "has no `bash`",
        ),
        (r#"exec: "/run.sh": permission denied: unknown"#, "chmod a+rx /run.sh"),
        ("exec container process `/bin/dns`: Operation not permitted", "setcap -r /bin/dns"),
        ("standard_init_linux.go:228: exec user process caused: operation not permitted", "NET_BIND_SERVICE"),
        ("exec /start.sh: no such file or directory", "Unix line ends"),
        ("exec /app: exec format error", "architecture"),
        ("nginx: [emerg] bind() to 0.0.0.0:80 failed (13: Permission denied)", r#"port_start` to \"80\""#),
        ("(13)Permission denied: AH00072: make_sock: could not bind to address [::]:443", r#"port_start` to \"443\""#),
        (r#"chown("/var/cache/nginx", 101) failed (1: Operation not permitted)"#, "with CHOWN"),
        ("mkdir: cannot create directory '/data/db': Read-only file system", "`emptyDir` at `/data`"),
        ("PermissionError: [Errno 13] Permission denied: '/app/logs/web.log'", "chgrp -R 0 /app/logs"),
        ("Error: couldn't find key password in Secret shop/db", "has no key `password`"),
        ("hostPath type check failed: /run/a.sock is not a socket file", "`/run/a.sock` on the node"),
        (r#"cannot load seccomp profile "/a.json": open /a.json: no such file or directory"#, "RuntimeDefault"),
        (r#"chdir to cwd ("/home/app") set in config.json failed: permission denied"#, "chmod a+rx /home/app"),
        (r#"error mounting "/a" to rootfs at "/etc/a/b": mkdirat /b: read-only file system"#, "point `/etc/a/b`"),
        ("/bin/sh: ./start.sh: Permission denied", "may not execute `./start.sh`"),
        ("/entrypoint.sh: 47: exec: nginx: Operation not permitted", "NET_BIND_SERVICE"),
        (r"/usr/bin/env: 'bash\r': No such file or directory", "Windows line ends"),
        ("env: can't execute 'bash': No such file or directory", "needs `bash`"),
        ("java.net.BindException: Permission denied", "port below 1024"),
        (r#"could not change permissions of directory "/data": Operation not permitted"#, "FOWNER"),
        ("[Errno 2] No usable temporary directory found in ['/tmp']", "`emptyDir` at `/tmp`"),
        ("ping: permission denied (are you root?)", "ping_group_range"),
        ("can't initialize iptables table `nat': Permission denied (you must be root)", "NET_ADMIN"),
        (r#"sudo: The "no new privileges" flag is set"#, "allowPrivilegeEscalation"),
        ("initdb: could not look up effective user ID 1000680000: user does not exist", "/etc/passwd"),
    ];
    for (message, words) in cases {
        let all = advice(message);
        assert!(all.len() == 1 && all[0].to_string().contains(words), "{message}: {all:?}");
    }
}

#[test]
fn a_refusal_of_the_object_itself_gets_its_own_cure() {
    let cases = [
        (r#"no matches for kind "CronJob" in version "batch/v1beta1""#, "Kubernetes 1.25 removed it: use `batch/v1`"),
        (
            r#"no matches for kind "Certificate" in version "cert-manager.io/v1""#,
            "install its CustomResourceDefinition",
        ),
        (r#"strict decoding error: unknown field "spec.replica""#, "no field `spec.replica`"),
        ("failed to create typed patch object: .spec.replica: field not declared in schema", "no field `spec.replica`"),
        (
            "json: cannot unmarshal number into Go struct field EnvVar.spec.containers.env.value of type string",
            "in quotes",
        ),
        (
            r#"Deployment.apps "web" is invalid: spec.selector: Invalid value: {"matchLabels":{"app":"b"}}: field is immutable"#,
            "`spec.selector` cannot change",
        ),
        (
            r#"StatefulSet.apps "db" is invalid: spec: Forbidden: updates to statefulset spec for fields other than 'replicas'"#,
            "--cascade=orphan",
        ),
        (r#"RoleBinding "a" is invalid: roleRef: Invalid value: {}: cannot change roleRef"#, "`roleRef` cannot change"),
        (
            r#"ConfigMap "a" is invalid: metadata.annotations: Too long: may not be more than 262144 bytes"#,
            "--server-side",
        ),
    ];
    for (message, cure) in cases {
        let advice = advice(message);
        assert!(matches!(&advice[..], [one] if one.to_string().contains(cure)), "{message}: {advice:?}");
    }
}
