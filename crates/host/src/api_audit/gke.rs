//! GKE's audit log, whose entries are those of Cloud Logging.

use serde_json::{Value, json, value::RawValue};

/// The entry as an `audit.k8s.io` Event. `None` for one of another service.
pub(super) fn as_event(
    payload: &RawValue,
    labels: Option<&RawValue>,
    time: Option<&RawValue>,
) -> serde_json::Result<Option<String>> {
    let payload: Value = serde_json::from_str(payload.get())?;
    let text = |pointer: &str| payload.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    if payload.get("serviceName").is_some_and(|name| name != "k8s.io") {
        return Ok(None);
    }
    let (method, path) = (text("/methodName"), text("/resourceName"));
    let labels: Value = labels.map_or(Ok(Value::Null), |labels| serde_json::from_str(labels.get()))?;
    let by_grant = payload
        .pointer("/authorizationInfo/0")
        .map(|one| json!(if one["granted"] == true { "allow" } else { "forbid" }));
    let decision = labels.get("authorization.k8s.io/decision").cloned().or(by_grant).unwrap_or(json!(""));
    // The codes are gRPC's.
    let code = match payload["status"]["code"].as_u64() {
        Some(7) => 403,
        Some(8) => 429,
        Some(16) => 401,
        _ if text("/status/message") == "Created" => 201,
        _ => 200,
    };
    let mut event = json!({
        "stage": "ResponseComplete",
        "verb": method.rsplit('.').next(),
        "user": {"username": text("/authenticationInfo/principalEmail")},
        "responseStatus": {"code": code},
        "annotations": {"authorization.k8s.io/decision": decision},
        "requestObject": payload["request"],
    });
    time.into_iter().for_each(|time| event["stageTimestamp"] = json!(time.get().trim_matches('"')));
    if let Some(other) = Some(text("/authenticationInfo/authoritySelector")).filter(|name| !name.is_empty()) {
        event["impersonatedUser"] = json!({"username": other});
    }
    // A path outside the API has only a verb after `io.k8s`.
    match object_ref(path).filter(|_| method.split('.').count() > 3) {
        Some(target) => event["objectRef"] = target,
        None => event["requestURI"] = json!(format!("/{}", path.trim_start_matches('/'))),
    }
    Ok(Some(event.to_string()))
}

/// From `GROUP/VERSION[/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]]`.
fn object_ref(path: &str) -> Option<Value> {
    let parts: Vec<_> = path.split('/').collect();
    let [group, _version, rest @ ..] = &parts[..] else { return None };
    let (namespace, rest) = match rest {
        ["namespaces", name] | ["namespaces", name, "status" | "finalize"] => (*name, rest),
        ["namespaces", name, inner @ ..] => (*name, inner),
        _ => ("", rest),
    };
    let (group, part) =
        (if *group == "core" { "" } else { group }, |at: usize| rest.get(at).copied().unwrap_or_default());
    Some(
        json!({"apiGroup": group, "namespace": namespace, "resource": rest.first()?, "name": part(1), "subresource": part(2)}),
    )
}
