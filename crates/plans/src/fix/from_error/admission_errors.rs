//! The refusals of the stages of admission whose messages name their own cause.

use clearance_model::{data::admission_plugins::ALLOWED_TOLERATIONS, wording::shell_word};
use serde_json::json;

use super::known::{Explanation, KnownError, Parts, steps};

const SHOW_LINE: &str =
    "`clearance check --cluster` on the manifest shows the line, and `clearance fix` edits what it can";

pub(super) static ERRORS: &[KnownError] = &[
    KnownError {
        gate: "ServiceAccount",
        word: "looking",
        pattern: r"error looking up service account ([a-z0-9-]+)/([a-z0-9.-]+): serviceaccount",
        explain: |parts| {
            let (namespace, name) = (parts.get(1), parts.get(2));
            let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}});
            let step = "create it, or correct `serviceAccountName`".into();
            (format!("service account `{name}` does not exist in namespace {namespace}"), vec![step], Some(account))
        },
    },
    KnownError {
        gate: "ServiceAccount",
        word: "reference",
        pattern: r#"="([^"]+)" is not allowed because service account (\S+) does not reference that (secret|imagePullSecret)"#,
        explain: |parts| {
            let [secret, account, entry] = [1, 2, 3].map(|group| parts.get(group));
            let step = format!("add `{{name: {secret}}}` to the account's `{entry}s`");
            steps(format!("service account `{account}` limits its pods to the Secrets that it lists"), [step])
        },
    },
    KnownError {
        gate: "NamespaceLifecycle",
        word: "terminated",
        pattern: r"unable to create new content in namespace (\S+) because it is being terminated",
        explain: |parts| {
            let step =
                "wait until it is gone, and create it again; its `status.conditions` say what holds it up".into();
            steps(format!("namespace {} is being deleted", parts.get(1)), [step])
        },
    },
    KnownError {
        gate: "PodTolerationRestriction",
        word: "whitelist",
        pattern: r"default tolerations\) conflict with its (namespace|cluster) whitelist",
        explain: |parts| {
            let step = format!(
                "remove it, or cover it in the namespace's annotation `{ALLOWED_TOLERATIONS}`; those that the cluster adds count too"
            );
            steps(format!("the pod has a toleration that its {} does not allow", parts.get(1)), [step])
        },
    },
    KnownError {
        gate: "LimitRanger",
        word: "usage",
        pattern: r"(maximum|minimum) (\S+) usage per (Container|Pod|PersistentVolumeClaim) is ([0-9.]*[0-9][A-Za-z]*)(?:, but|\. No) (limit|request)",
        explain: |parts| {
            let [bound, resource, scope, amount, side] = [1, 2, 3, 4, 5].map(|group| parts.get(group));
            let extent = if bound == "maximum" { "at most" } else { "at least" };
            let holder = if scope == "Pod" { "over all containers".into() } else { format!("on each {scope}") };
            let step = format!("set `resources.{side}s.{resource}` to {extent} {amount} {holder}");
            steps(format!("a LimitRange sets a {bound} for {resource}"), [step])
        },
    },
    KnownError {
        gate: "LimitRanger",
        word: "ratio",
        pattern: r"(\S+) max limit to request ratio per \w+ is ([0-9.]*[0-9]m?)",
        explain: |parts| {
            let (resource, ratio) = (parts.get(1), parts.get(2));
            let step =
                format!("keep `resources.limits.{resource}` within {ratio} times `resources.requests.{resource}`");
            steps(format!("a LimitRange bounds the ratio of the limit to the request of {resource}"), [step])
        },
    },
    KnownError {
        gate: "ResourceQuota",
        word: "specify",
        pattern: r"failed quota: (\S+): must specify ((?:[\w./,-]+(?: for: [a-z0-9,-]+)?(?:; )?)+)",
        explain: |parts| {
            let each = parts.get(2);
            let fields = each.split("; ").flat_map(|demand| {
                let (names, containers) = demand.split_once(" for: ").unwrap_or((demand, "each container"));
                names.split(',').map(move |name| {
                    let side =
                        if name.starts_with("limits.") || name.starts_with("requests.") { "" } else { "requests." };
                    format!("set `resources.{side}{name}` on: {containers}")
                })
            });
            let other = "or give the namespace a LimitRange with `default` and `defaultRequest`".into();
            (
                format!("quota `{}` counts resources that the pod does not set", parts.get(1)),
                fields.chain([other]).collect(),
                None,
            )
        },
    },
    KnownError {
        gate: "ResourceQuota",
        word: "exceeded",
        pattern: r"exceeded quota: (\S+), requested: (\S+), used: (\S+), limited: ([\w./=,-]+)",
        explain: |parts| {
            let [quota, requested, used, limited] = [1, 2, 3, 4].map(|group| parts.get(group));
            let step = format!("lower the pod's `resources` or its replicas, or have the quota raised above {limited}");
            steps(format!("ResourceQuota `{quota}` has no room for {requested} beside {used}"), [step])
        },
    },
    KnownError {
        gate: "ResourceQuota",
        word: "unknown",
        pattern: r"status unknown for quota: ([a-z0-9.-]+)",
        explain: |parts| {
            steps(
                format!("ResourceQuota `{}` has not been counted yet", parts.get(1)),
                ["try again in a moment".into()],
            )
        },
    },
    KnownError {
        gate: "Priority",
        word: "priorityclass",
        pattern: r"no PriorityClass with name (\S+) was found",
        explain: |parts| missing_class("PriorityClass", "priorityClassName", parts),
    },
    KnownError {
        gate: "Priority",
        word: "computed",
        pattern: r"(?:integer value of (priority)|string value of (PreemptionPolicy)) \(\S+\) must not be provided in pod spec",
        explain: |parts| {
            let field = if parts.any() == "priority" { "priority" } else { "preemptionPolicy" };
            steps(format!("the pod's `{field}` differs from its class"), [format!("remove `{field}` from the pod")])
        },
    },
    KnownError {
        gate: "RuntimeClass",
        word: "runtimeclass",
        pattern: r#"RuntimeClass "([^"]+)" not found"#,
        explain: |parts| missing_class("RuntimeClass", "runtimeClassName", parts),
    },
    KnownError {
        gate: "RuntimeClass",
        word: "runtimeclass",
        pattern: r"conflict: runtimeClass\.scheduling\.(nodeSelector\[[^\]]+\])|Pod('s)? Overhead (?:doesn't match|set without)",
        explain: |parts| {
            let field = Some(parts.get(1)).filter(|field| !field.is_empty()).unwrap_or("overhead".into());
            steps(
                format!("the pod's `{field}` differs from its RuntimeClass"),
                [format!("remove `{field}` from the pod")],
            )
        },
    },
    KnownError {
        gate: "SecurityContextConstraints",
        word: "required",
        pattern: r#"failed to retrieve the required SCC "([^"]+)""#,
        explain: |parts| {
            let step = "create that SCC, or correct the annotation `openshift.io/required-scc`".into();
            steps(format!("the pod is pinned to SCC `{}`, which does not exist", parts.get(1)), [step])
        },
    },
    KnownError {
        gate: "PodSecurityPolicy",
        word: "unable",
        pattern: r"(?:PodSecurityPolicy: unable to admit pod|unable to validate against any pod security policy):",
        explain: |parts| match parts.rest.as_str() {
            "[]" => steps(
                "the pod may use no PodSecurityPolicy",
                ["give its service account `use` on one".into(), SHOW_LINE.into()],
            ),
            rest => steps(
                "no PodSecurityPolicy admits the pod",
                [format!("change what they object to: {rest}"), SHOW_LINE.into()],
            ),
        },
    },
    KnownError {
        gate: "CSIInlineVolumeSecurity",
        word: "inline",
        pattern: r"uses an inline volume provided by CSIDriver (\S+) and namespace (\S+) has a pod security enforce level that is lower than (\w+)",
        explain: |parts| {
            let (driver, level) = (parts.get(1), parts.get(3));
            let label = "security.openshift.io/csi-ephemeral-volume-profile";
            let step = format!(
                "if the driver is safe for any pod: oc label csidriver {} {label}=restricted",
                shell_word(&driver)
            );
            steps(
                format!("inline volumes of `{driver}` need a namespace at `{level}`"),
                [step, "or use a claim".into()],
            )
        },
    },
    KnownError {
        gate: "ValidatingAdmissionPolicy",
        word: "validatingadmissionpolicy",
        pattern: r"ValidatingAdmissionPolicy '([^']+)'(?: with binding '[^']+')? denied request:",
        explain: |parts| of_policy(format!("ValidatingAdmissionPolicy `{}` refuses it", parts.get(1)), parts),
    },
    KnownError {
        gate: "MutatingAdmissionPolicy",
        word: "denied",
        pattern: r"forbidden: policy '([^']+)'(?: with binding '[^']+')? denied request:",
        explain: |parts| of_policy(format!("MutatingAdmissionPolicy `{}` fails on it", parts.get(1)), parts),
    },
    KnownError {
        gate: "Kyverno",
        word: "kyverno",
        pattern: r#"admission webhook "[^"]*kyverno[^"]*" denied the request:(?: resource \S+ was blocked due to the following policies)?"#,
        explain: |parts| of_policy("a Kyverno policy refuses it".into(), parts),
    },
    KnownError {
        gate: "Gatekeeper",
        word: "gatekeeper",
        pattern: r#"admission webhook "[^"]*gatekeeper[^"]*" denied the request:"#,
        explain: |parts| of_policy("a Gatekeeper constraint refuses it".into(), parts),
    },
    KnownError {
        gate: "a webhook",
        word: "webhook",
        pattern: r#"admission webhook "([^"]+)" denied the request:?"#,
        explain: |parts| {
            steps(format!("webhook `{}` refuses it", parts.get(1)), [format!("do as it says: {}", parts.rest)])
        },
    },
    KnownError {
        gate: "a webhook",
        word: "webhook",
        pattern: r#"failed calling webhook "([^"]+)""#,
        explain: |parts| {
            steps(
                format!("webhook `{}` does not answer", parts.get(1)),
                ["repair its service; the workload is not at fault".into()],
            )
        },
    },
    KnownError {
        gate: "Validation",
        word: "invalid",
        pattern: r#"[A-Z][\w.]+ "[^"]*" is invalid:"#,
        explain: |parts| {
            steps("the API server finds it invalid", [format!("correct: {}", parts.rest), SHOW_LINE.into()])
        },
    },
];

fn missing_class(kind: &str, field: &str, parts: &Parts<'_>) -> Explanation {
    steps(
        format!("{kind} `{}` does not exist", parts.get(1)),
        [format!("have it created, or remove `{field}` from the pod")],
    )
}

fn of_policy(problem: String, parts: &Parts<'_>) -> Explanation {
    steps(problem, [format!("do as it says: {}", parts.rest), SHOW_LINE.into()])
}
