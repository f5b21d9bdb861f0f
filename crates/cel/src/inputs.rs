//! What an expression can name or ask about. It reads nothing else: no file and no network.

use clearance_model::{access_request::AccessRequest, user::User};
use serde_json::Value;

use crate::value::{AuthorizerCheck, Fallible, Fault};

/// A rule of a schema has none of them.
pub trait Inputs {
    fn object(&self) -> &Value {
        &Value::Null
    }

    fn old_object(&self) -> &Value {
        &Value::Null
    }

    fn request(&self) -> &Value {
        &Value::Null
    }

    fn namespace_object(&self) -> &Value {
        &Value::Null
    }

    /// `authorizer.requestResource`.
    fn request_resource(&self) -> Fallible<AuthorizerCheck> {
        Err(no_request())
    }

    /// Without a user, it is the one who makes the request.
    fn allows(&self, _: Option<&User>, _: &AccessRequest<'_>) -> Fallible<bool> {
        Err(no_request())
    }

    /// The object, or nothing if the cluster is known to lack it.
    fn get(&self, _group: &str, _plural: &str, _namespace: &str, _name: &str) -> Fallible<Option<&Value>> {
        Err(no_request())
    }

    fn list(&self, _group: &str, _plural: &str, _namespace: &str) -> Fallible<Vec<&Value>> {
        Err(no_request())
    }
}

impl Inputs for () {}

fn no_request() -> Fault {
    Fault::needs("an admission request")
}
