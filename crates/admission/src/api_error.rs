//! How a write to the API server fails.

use clearance_model::{cause::Cause, review::AdmissionRequest, route};
use serde_json::Value;

use crate::{Denial, Ground, Ruling};

/// Why a write is not known to be admitted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApiError {
    /// The API server's reason.
    Forbidden(String),
    /// The fields that the API server's validation refuses.
    Invalid(String),
    /// The API server looks up this object, and the facts do not hold it.
    NotFound(String),
    /// A plugin's plain error, which the API server passes on as it is.
    Internal(String),
    /// What keeps the facts from deciding.
    Unknown(String),
    /// The review itself cannot be read.
    Malformed(String),
}

impl ApiError {
    pub fn undecided(authorizer: &str) -> Self {
        Self::Unknown(format!("{authorizer}, whose policy is not among the facts"))
    }

    /// The HTTP status and the message with which `write` fails.
    pub fn status(&self, write: &AdmissionRequest) -> (u16, String) {
        match self {
            Self::Forbidden(why) => (403, format!("{} {:?} is forbidden: {why}", write.resource, write.name())),
            Self::Invalid(fields) => {
                let kind = write.object["kind"].as_str().unwrap_or(&write.kind.kind);
                (422, format!("{kind} {:?} is invalid: {fields}", write.name()))
            }
            Self::NotFound(object) => (404, format!("{object} not found")),
            Self::Internal(why) => (500, why.clone()),
            Self::Unknown(why) => (500, format!("unknown: it depends on {why}")),
            Self::Malformed(why) => (400, why.clone()),
        }
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(format!("the object cannot be read: {error}"))
    }
}

impl From<ApiError> for Ruling {
    fn from(error: ApiError) -> Self {
        let (failure, text): (fn(String) -> ApiError, _) = match error {
            ApiError::Unknown(missing) => return Self::Unknown(missing),
            ApiError::Forbidden(text) => (ApiError::Forbidden, text),
            ApiError::Invalid(text) => (ApiError::Invalid, text),
            ApiError::NotFound(text) => (ApiError::NotFound, text),
            ApiError::Internal(text) => (ApiError::Internal, text),
            ApiError::Malformed(text) => (ApiError::Malformed, text),
        };
        let ground = Ground { cause: Cause::needed(route!["metadata"]), text, set_by: None };
        Self::Refuse(Denial { failure, ..Denial::on(None, vec![ground]) })
    }
}

/// The object as it was before an update or a deletion.
pub(crate) fn required_old(old: Option<&Value>) -> Result<&Value, ApiError> {
    old.filter(|old| old.is_object()).ok_or_else(|| ApiError::Malformed("the request has no `oldObject`".into()))
}

pub fn require(condition: bool, refusal: impl FnOnce() -> String) -> Result<(), ApiError> {
    if condition { Ok(()) } else { Err(ApiError::Forbidden(refusal())) }
}
