//! Finds security fields that are misspelt, or stand where the API has no such field.

use clearance_model::{stray::Mistake, workload::WorkloadKind};

use crate::Node;

/// A kind of mapping inside a workload.
struct Scope {
    /// How a finding names it.
    name: &'static str,
    /// Its fields that bear on security.
    security: &'static [&'static str],
    /// Whether a key is another of its fields. Without it there are none, and every other key is a mistake.
    is_other: Option<fn(&str) -> bool>,
}

const POD: Scope = Scope {
    name: "the pod's `spec`",
    security: &[
        "securityContext",
        "serviceAccountName",
        "automountServiceAccountToken",
        "hostNetwork",
        "hostPID",
        "hostIPC",
        "hostUsers",
        "runtimeClassName",
        "shareProcessNamespace",
    ],
    is_other: Some(|key| {
        matches!(key, "containers" | "initContainers" | "volumes" | "nodeName" | "restartPolicy" | "tolerations")
            || matches!(key, "serviceAccount" | "hostname" | "priorityClassName" | "dnsPolicy" | "schedulerName")
            || matches!(key, "enableServiceLinks" | "preemptionPolicy" | "priority" | "terminationGracePeriodSeconds")
            || matches!(key, "affinity" | "nodeSelector" | "imagePullSecrets" | "subdomain")
    }),
};
const CONTAINER: Scope = Scope {
    name: "a container",
    security: &["securityContext"],
    is_other: Some(|key| {
        matches!(key, "name" | "image" | "imagePullPolicy" | "command" | "args" | "env" | "envFrom" | "ports")
            || matches!(key, "resources" | "volumeMounts" | "livenessProbe" | "readinessProbe" | "startupProbe")
            || matches!(key, "terminationMessagePath" | "terminationMessagePolicy" | "lifecycle" | "workingDir")
    }),
};
const POD_CONTEXT: Scope = Scope {
    name: "the pod's `securityContext`",
    security: &[
        "runAsNonRoot",
        "runAsUser",
        "runAsGroup",
        "fsGroup",
        "fsGroupChangePolicy",
        "supplementalGroups",
        "supplementalGroupsPolicy",
        "seccompProfile",
        "appArmorProfile",
        "seLinuxOptions",
        "seLinuxChangePolicy",
        "sysctls",
        "windowsOptions",
    ],
    is_other: None,
};
const CONTAINER_CONTEXT: Scope = Scope {
    name: "a container's `securityContext`",
    security: &[
        "allowPrivilegeEscalation",
        "capabilities",
        "privileged",
        "readOnlyRootFilesystem",
        "runAsNonRoot",
        "runAsUser",
        "runAsGroup",
        "seccompProfile",
        "appArmorProfile",
        "seLinuxOptions",
        "procMount",
        "windowsOptions",
    ],
    is_other: None,
};
const CAPABILITIES: Scope = Scope { name: "`capabilities`", security: &["add", "drop"], is_other: None };
const PROFILE: Scope = Scope { name: "a profile", security: &["type", "localhostProfile"], is_other: None };
const SELINUX: Scope = Scope { name: "`seLinuxOptions`", security: &["user", "role", "type", "level"], is_other: None };
const WINDOWS: Scope = Scope {
    name: "`windowsOptions`",
    security: &["hostProcess", "runAsUserName", "gmsaCredentialSpec", "gmsaCredentialSpecName"],
    is_other: None,
};
const PORT: Scope = Scope {
    name: "a port",
    security: &["hostPort"],
    is_other: Some(|key| matches!(key, "containerPort" | "name" | "protocol" | "hostIP")),
};
const MOUNT: Scope = Scope {
    name: "a volume mount",
    security: &["readOnly", "subPath"],
    is_other: Some(|key| matches!(key, "name" | "mountPath" | "subPathExpr" | "mountPropagation")),
};
const VOLUME: Scope = Scope {
    name: "a volume",
    security: &["hostPath"],
    is_other: Some(|key| {
        matches!(key, "name" | "configMap" | "secret" | "projected" | "emptyDir" | "persistentVolumeClaim")
    }),
};
/// A controller, and each mapping between it and its pod's `spec`.
const WRAPPER: Scope = Scope {
    name: "the controller",
    security: &[],
    is_other: Some(|key| {
        matches!(key, "apiVersion" | "kind" | "metadata" | "spec" | "status" | "template" | "selector")
            || matches!(
                key,
                "replicas"
                    | "strategy"
                    | "updateStrategy"
                    | "revisionHistoryLimit"
                    | "progressDeadlineSeconds"
                    | "jobTemplate"
            )
    }),
};

type Report<'r, 't> = &'r mut dyn FnMut(Node<'t>, Mistake);

/// Reports each stray security key of a workload.
pub(super) fn inspect<'t>(workload: Node<'t>, shape: &WorkloadKind, report: Report<'_, 't>) {
    let mut node = workload;
    for key in shape.template.iter().chain(&["spec"]) {
        inspect_scope(node, &WRAPPER, report);
        let Some(inner) = node.get(key) else { return };
        node = inner;
    }
    inspect_scope(node, &POD, report);
}

fn inspect_scope<'t>(node: Node<'t>, scope: &Scope, report: Report<'_, 't>) {
    for (key, value) in node.entries() {
        let name = key.as_str().unwrap_or_default();
        if let Some(mistake) = mistake_in(name, scope) {
            report(key, mistake);
            continue;
        }
        let (inner, is_list) = match name {
            "containers" | "initContainers" | "ephemeralContainers" if scope.name == POD.name => (&CONTAINER, true),
            "volumes" => (&VOLUME, true),
            "ports" => (&PORT, true),
            "volumeMounts" => (&MOUNT, true),
            "securityContext" if scope.name == POD.name => (&POD_CONTEXT, false),
            "securityContext" => (&CONTAINER_CONTEXT, false),
            "capabilities" => (&CAPABILITIES, false),
            "seccompProfile" | "appArmorProfile" => (&PROFILE, false),
            "seLinuxOptions" => (&SELINUX, false),
            "windowsOptions" => (&WINDOWS, false),
            _ => continue,
        };
        if is_list {
            value.items().for_each(|item| inspect_scope(item, inner, report));
        } else {
            inspect_scope(value, inner, report);
        }
    }
}

fn mistake_in(key: &str, scope: &Scope) -> Option<Mistake> {
    if scope.security.contains(&key) || scope.is_other.is_some_and(|is_other| is_other(key)) {
        return None;
    }
    // A container's own context is the likelier home for what stands on or in a container.
    let near_container = [CONTAINER.name, CONTAINER_CONTEXT.name, CAPABILITIES.name].contains(&scope.name);
    let contexts = if near_container { [&CONTAINER_CONTEXT, &POD_CONTEXT] } else { [&POD_CONTEXT, &CONTAINER_CONTEXT] };
    let homes = [scope, contexts[0], contexts[1], &POD];
    let spelling = key.replace(['_', '-'], "").to_ascii_lowercase();
    let candidates = homes.into_iter().flat_map(|home| home.security.iter().map(move |field| (home, *field)));
    // An edit brings in one letter at most, which is far quicker to see than a distance.
    let letters = |text: &str| text.bytes().fold(0_u32, |set, byte| set | 1 << (byte % 32));
    let may_be_close = |field: &str| {
        field.len().abs_diff(spelling.len()) <= 2 && (letters(field) & !letters(&spelling)).count_ones() <= 2
    };
    let close = candidates.filter(|(_, field)| may_be_close(field)).filter_map(|(home, field)| {
        let distance = strsim::osa_distance(&spelling, &field.to_ascii_lowercase());
        (distance <= if field.len() < 9 { 1 } else { 2 }).then_some((distance, home, field))
    });
    match close.min_by_key(|(distance, ..)| *distance) {
        Some((_, home, field)) => {
            Some(Mistake::NotHere { field, belongs_in: (home.name != scope.name).then_some(home.name) })
        }
        None => scope.is_other.is_none().then_some(Mistake::Unknown { scope: scope.name }),
    }
}
