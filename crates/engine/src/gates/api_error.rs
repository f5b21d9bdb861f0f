//! How a write to the API server fails.

use serde_json::Value;

use crate::model::review::AdmissionRequest;

/// Why a write is not known to be admitted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApiError {
    /// The API server's reason.
    Forbidden(String),
    /// The fields that the API server's validation refuses.
    Invalid(String),
    /// The API server looks up this object, and the facts do not hold it.
    NotFound(String),
    /// What keeps the facts from deciding.
    Unknown(String),
    /// The review itself cannot be read.
    Malformed(String),
}

impl ApiError {
    pub(crate) fn undecided(authorizer: &str) -> Self {
        Self::Unknown(format!("it depends on {authorizer}, whose policy is not among the facts"))
    }

    /// The HTTP status and the message with which `write` fails.
    pub fn status(&self, write: &AdmissionRequest) -> (u16, String) {
        match self {
            Self::Forbidden(why) => (403, format!("{} {:?} is forbidden: {why}", write.resource, write.name())),
            Self::Invalid(fields) => (422, format!("Pod {:?} is invalid: {fields}", write.name())),
            Self::NotFound(object) => (404, format!("{object} not found")),
            Self::Unknown(why) => (500, format!("unknown: {why}")),
            Self::Malformed(why) => (400, why.clone()),
        }
    }
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(format!("the object cannot be read: {error}"))
    }
}

impl AdmissionRequest {
    /// The object as it was before this write.
    pub(crate) fn old(&self) -> Result<&Value, ApiError> {
        let old = Some(&self.old_object).filter(|old| old.is_object());
        old.ok_or_else(|| ApiError::Malformed("the request has no `oldObject`".into()))
    }
}

pub(crate) fn require(condition: bool, refusal: impl FnOnce() -> String) -> Result<(), ApiError> {
    if condition { Ok(()) } else { Err(ApiError::Forbidden(refusal())) }
}
