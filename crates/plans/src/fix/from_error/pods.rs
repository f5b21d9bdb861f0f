//! The pod that a refusal describes, rebuilt so that the gates can judge it and `fix` can mend it.

use std::sync::LazyLock;

use clearance_model::{
    level::Standard,
    pattern::pattern,
    security_context::Profile,
    volume::{PLUGIN_TYPES, policy_name},
};
use regex_lite::Regex;
use serde_json::{Value, json};

use super::text::quoted;

static OBJECTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(\w+)(?:\[\d+\])?: Invalid value: (?:"([^"]*)"|(?:\[\]int64)?[{\[]?(\d+))?"#));
static SECCOMP: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\S+) is not an allowed seccomp profile|seccomp may not be set"));
static SYSCTL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"sysctl "([^"]+)" is not allowed"#));
static VIOLATION: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|, )([^()]+) \(([^()]*)\)"));

/// A pod that has what a message objects to, and nothing else.
#[derive(Clone, Debug, PartialEq)]
pub struct RefusedPod {
    /// The standard that refused it, or `None` for SCC admission.
    pub standard: Option<Standard>,
    pub manifest: Value,
}

impl RefusedPod {
    /// From what follows `unable to validate against any security context constraint`, on one line.
    pub(super) fn by_sccs(objections: &str) -> Self {
        Self { standard: None, manifest: from_objections(objections) }
    }

    /// From the name of a standard and its violations, on one line.
    pub(super) fn by_standard(standard: &str, violations: &str) -> Self {
        Self { standard: Some(standard.parse().unwrap_or_default()), manifest: from_violations(violations) }
    }
}

fn pod(spec: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "refused"}, "spec": spec})
}

fn push(list: &mut Value, item: Value) {
    match list.as_array_mut() {
        Some(items) => items.extend((!items.contains(&item)).then_some(item)),
        None => *list = json!([item]),
    }
}

fn add_volume(spec: &mut Value, kind: &str) {
    let key = PLUGIN_TYPES.iter().find(|key| policy_name(key) == kind).unwrap_or(&kind);
    // No message shows a source's fields, so those that some type requires get stand-ins.
    let source = match *key {
        "hostPath" => json!({"path": "/unknown"}),
        "nfs" => json!({"path": "/unknown", "server": "unknown"}),
        "csi" | "flexVolume" => json!({"driver": "unknown"}),
        "configMap" => json!({"name": "unknown"}),
        "secret" => json!({"secretName": "unknown"}),
        "persistentVolumeClaim" => json!({"claimName": "unknown"}),
        _ => json!({}),
    };
    push(&mut spec["volumes"], json!({"name": kind.to_lowercase(), *key: source}));
}

/// OpenShift lists every SCC's objections, each with the value that the pod has.
fn from_objections(objections: &str) -> Value {
    let (mut spec, mut context) = (json!({}), json!({}));
    for found in OBJECTION.captures_iter(objections) {
        let text = found.get(2).map_or("", |text| text.as_str());
        let number = found.get(3).and_then(|number| number.as_str().parse::<i64>().ok());
        match &found[1] {
            field @ ("hostNetwork" | "hostPID" | "hostIPC") => spec[field] = json!(true),
            field @ ("privileged" | "allowPrivilegeEscalation") => context[field] = json!(true),
            field @ ("readOnlyRootFilesystem" | "runAsNonRoot") => context[field] = json!(false),
            field @ ("type" | "level" | "user" | "role") if !text.is_empty() => {
                context["seLinuxOptions"][field] = json!(text)
            }
            "runAsUser" => context["runAsUser"] = json!(number),
            "add" => push(&mut context["capabilities"]["add"], json!(text)),
            "fsGroup" => spec["securityContext"]["fsGroup"] = json!(number),
            "supplementalGroups" => spec["securityContext"]["supplementalGroups"] = json!(number.as_slice()),
            "volumes" => add_volume(&mut spec, text),
            "hostPort" => spec["containers"] = json!([{"ports": [{"containerPort": number, "hostPort": number}]}]),
            _ => {}
        }
    }
    if let Some(found) = SECCOMP.captures(objections) {
        let name = found.get(1).map_or("runtime/default", |name| name.as_str());
        spec["securityContext"]["seccompProfile"] = json!(Profile::from_annotation(name));
    }
    for found in SYSCTL.captures_iter(objections) {
        push(&mut spec["securityContext"]["sysctls"], json!({"name": &found[1], "value": "1"}));
    }
    spec["containers"] =
        json!([{"name": "app", "image": "app", "securityContext": context, "ports": spec["containers"][0]["ports"]}]);
    pod(spec)
}

/// Starts from a pod that `restricted` admits, and breaks it in each way that the message lists.
fn from_violations(violations: &str) -> Value {
    let mut spec = json!({"securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}}});
    let mut context = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    let mut container = json!({"name": "app", "image": "app"});
    for found in VIOLATION.captures_iter(violations) {
        let (reason, detail) = (&found[1], &found[2]);
        let after = |word: &str| quoted(detail.split_once(word).map_or("", |(_, rest)| rest));
        match reason {
            "host namespaces" => {
                detail.split(", ").for_each(|setting| spec[setting.trim_end_matches("=true")] = json!(true))
            }
            "hostPath volumes" => add_volume(&mut spec, "hostPath"),
            "restricted volume types" => after("restricted volume type").for_each(|kind| add_volume(&mut spec, kind)),
            "hostPort" => container["ports"] = json!([{"containerPort": 1, "hostPort": 1}]),
            "probe or lifecycle host" => {
                container["livenessProbe"]["tcpSocket"]["host"] = json!(after("lifecycle host").next())
            }
            "privileged" => (context["privileged"], context["allowPrivilegeEscalation"]) = (json!(true), Value::Null),
            "procMount" => (context["procMount"], spec["hostUsers"]) = (json!("Unmasked"), json!(false)),
            "hostProcess" => context["windowsOptions"]["hostProcess"] = json!(true),
            "forbidden sysctls" => {
                detail.split(", ").for_each(|name| push(&mut spec["securityContext"]["sysctls"], json!({"name": name})))
            }
            "forbidden AppArmor profile" | "forbidden AppArmor profiles" => {
                context["appArmorProfile"]["type"] = json!("Unconfined")
            }
            "allowPrivilegeEscalation != false" => context["allowPrivilegeEscalation"] = Value::Null,
            "runAsUser=0" => context["runAsUser"] = json!(0),
            "runAsNonRoot != true" if detail.starts_with("container") => context["runAsNonRoot"] = json!(false),
            "runAsNonRoot != true" => spec["securityContext"]["runAsNonRoot"] = Value::Null,
            "seccompProfile" if detail.starts_with("container") => {
                context["seccompProfile"]["type"] = json!("Unconfined")
            }
            "seccompProfile" => {
                spec["securityContext"]["seccompProfile"] =
                    if detail.starts_with("pod or") { Value::Null } else { json!({"type": "Unconfined"}) }
            }
            "seLinuxOptions" => {
                let part = |name: &str| detail.contains(&format!("{name} may not be set")).then_some("set");
                context["seLinuxOptions"] =
                    json!({"type": after(": type").next(), "user": part("user"), "role": part("role")});
            }
            "non-default capabilities" | "unrestricted capabilities" => {
                let dropped = if detail.contains("capabilities.drop") { json!([]) } else { json!(["ALL"]) };
                context["capabilities"] =
                    json!({"add": after("must not include").collect::<Vec<_>>(), "drop": dropped});
            }
            _ => {}
        }
    }
    container["securityContext"] = context;
    spec["containers"] = json!([container]);
    pod(spec)
}
