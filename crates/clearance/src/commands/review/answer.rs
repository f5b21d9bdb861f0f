//! One review, written back with its answer.

use clearance_access::authorization::{Decision, authorize};
use clearance_admission::{Chain, api_error::ApiError, review};
use clearance_cluster::View;
use clearance_model::{
    Text,
    json::without_nulls,
    review::{AccessSpec, AdmissionRequest},
    user::User,
};
use serde::{Deserialize, Deserializer, Serialize, de::IgnoredAny};
use serde_json::{Value, json};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Envelope {
    kind: Text,
    spec: AccessSpec,
    request: Option<Box<AdmissionRequest>>,
    #[serde(deserialize_with = "present")]
    status: bool,
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(deserializer).map(|_| true)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AccessStatus {
    allowed: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    evaluation_error: Option<String>,
}

/// Appends the review in `text` to `out`, on one line and with its answer, or says why it cannot be answered.
pub fn write(chain: &Chain, view: View<'_>, text: &str, out: &mut Vec<u8>) -> Result<(), String> {
    let unreadable = |error: serde_json::Error| format!("the review cannot be read: {error}");
    let whole = || serde_json::from_str::<serde_json::Map<_, _>>(text).map(Value::Object).map_err(unreadable);
    // Some clients write an absent field as null.
    let leniently = |_| Envelope::deserialize(without_nulls(whole()?)).map_err(unreadable);
    let mut envelope: Envelope = serde_json::from_str(text).or_else(leniently)?;
    let written = match (envelope.kind.as_str(), envelope.request.take()) {
        ("AdmissionReview", Some(write)) => {
            let mut review = whole()?;
            if !review["request"].is_object() || !review["request"]["resource"].is_object() {
                return Err("`request` and its `resource` must be mappings".into());
            }
            review["response"] = response(chain, view, &write)?;
            hide_secrets(&mut review["request"]);
            serde_json::to_writer(&mut *out, &review)
        }
        ("AdmissionReview", None) => return Err("an AdmissionReview needs a `request`".into()),
        _ => {
            let status = status(view, &mut envelope)?;
            // Most reviews are one line already, and are copied without being parsed a second time.
            match text.strip_suffix('}').filter(|open| !envelope.status && !open.contains(['\n', '\r'])) {
                Some(open) => {
                    out.extend_from_slice(open.as_bytes());
                    out.extend_from_slice(b",\"status\":");
                    serde_json::to_writer(&mut *out, &status).map(|()| out.push(b'}'))
                }
                None => {
                    let mut review = whole()?;
                    review["status"] = json!(status);
                    serde_json::to_writer(&mut *out, &review)
                }
            }
        }
    };
    out.push(b'\n');
    written.map_err(|error| error.to_string())
}

fn status(view: View<'_>, Envelope { kind, spec, .. }: &mut Envelope) -> Result<AccessStatus, String> {
    let user = match kind.as_str() {
        "SubjectAccessReview" | "LocalSubjectAccessReview" => {
            User { name: std::mem::take(&mut spec.user), groups: std::mem::take(&mut spec.groups) }
        }
        "SelfSubjectAccessReview" => view.settings.user.clone().ok_or("a SelfSubjectAccessReview needs --as")?,
        other => return Err(format!("expected a SubjectAccessReview or an AdmissionReview, and `kind` is {other:?}")),
    };
    if user == User::default() {
        return Err("at least one of `spec.user` and `spec.groups` must be specified".into());
    }
    let request =
        spec.request().ok_or("exactly one of `resourceAttributes` and `nonResourceAttributes` must be specified")?;
    let decision = authorize(view, &user, &request);
    let evaluation_error = match &decision {
        Decision::Unknown(authorizer) => {
            Some(format!("unknown: `{authorizer}` decides, and its policy is not among the facts"))
        }
        _ => None,
    };
    Ok(AccessStatus { allowed: decision.is_allowed(), reason: decision.reason(), evaluation_error })
}

fn response(chain: &Chain, view: View<'_>, write: &AdmissionRequest) -> Result<Value, String> {
    match review::admit(chain, view, write) {
        Ok(()) => Ok(json!({"uid": write.uid, "allowed": true})),
        Err(ApiError::Malformed(why)) => Err(why),
        Err(refusal) => {
            let (code, message) = refusal.status(write);
            Ok(json!({"uid": write.uid, "allowed": false, "status": {"code": code, "message": message}}))
        }
    }
}

/// Leaves out a Secret's data, and the annotations that may hold a copy of it.
fn hide_secrets(request: &mut Value) {
    let is_for_secret = request["resource"]["resource"] == "secrets";
    for key in ["object", "oldObject"] {
        let Some(Value::Object(object)) = request.get_mut(key) else { continue };
        if is_for_secret || object.get("kind").is_some_and(|kind| kind == "Secret") {
            object.retain(|field, _| !matches!(field.as_str(), "data" | "stringData"));
            if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
                metadata.shift_remove("annotations");
            }
        }
    }
}
