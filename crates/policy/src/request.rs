//! One admission request, as policies see it.

use std::{
    cell::{OnceCell, RefCell},
    rc::Rc,
    sync::Arc,
};

use clearance_admission::pod_security::Violation;
use clearance_cel::{
    Inputs,
    value::{AuthorizerCheck, Fallible, Fault, json},
};
use clearance_model::{
    access_request::AccessRequest, api_resource::group_and_version, level::Standard, pod::Pod, selector::LabelSelector,
    user::User,
};
use serde_json::{Value, json};

use crate::{
    facts::{LookupKind, PolicyFacts},
    selector,
};

const UNKNOWN_USER: &str = "the user who applies it (`--as`)";

/// What is asked of the API server.
#[derive(Clone, Copy)]
pub struct PolicyRequest<'r> {
    /// `CREATE`, `UPDATE`, `DELETE` or `CONNECT`.
    pub operation: &'r str,
    pub user: Option<&'r User>,
    pub api_version: &'r str,
    pub kind: &'r str,
    /// The plural.
    pub resource: &'r str,
    pub subresource: &'r str,
    /// Empty for a kind that has none.
    pub namespace: &'r str,
    /// Null where there is none.
    pub object: &'r Value,
    pub old_object: &'r Value,
}

impl<'r> PolicyRequest<'r> {
    pub(crate) fn group(&self) -> &'r str {
        group_and_version(self.api_version).0
    }

    pub(crate) fn version(&self) -> &'r str {
        group_and_version(self.api_version).1
    }

    /// The object, or the one that is deleted.
    pub(crate) fn subject(&self) -> &'r Value {
        if self.object.is_null() { self.old_object } else { self.object }
    }

    pub(crate) fn name(&self) -> Fallible<&'r str> {
        json::revealed(json::text(self.subject(), &["metadata", "name"]))
    }

    pub(crate) fn is_for_namespace(&self) -> bool {
        self.kind == "Namespace" && self.api_version == "v1"
    }

    pub(crate) fn known_user(&self) -> Fallible<&'r User> {
        self.user.ok_or_else(|| Fault::needs(UNKNOWN_USER))
    }
}

/// A request among the facts, with what all policies share worked out once.
pub(crate) struct Review<'r> {
    pub request: PolicyRequest<'r>,
    pub facts: &'r dyn PolicyFacts,
    attributes: OnceCell<Value>,
    namespace: OnceCell<Value>,
    /// Whether the validating and the mutating webhooks of the engine that is asked leave the request out.
    pub passed_over: [OnceCell<bool>; 2],
    pub is_selected_by_kyverno: OnceCell<bool>,
    /// The object's pod or pod template, if it can be decoded.
    pub pod: OnceCell<Option<Arc<Pod>>>,
    /// How that fares under each standard that a rule has asked for.
    pub violations: RefCell<Vec<(Standard, Rc<[Violation]>)>>,
}

impl<'r> Review<'r> {
    pub fn new(request: PolicyRequest<'r>, facts: &'r dyn PolicyFacts) -> Self {
        let (attributes, namespace, passed_over, is_selected_by_kyverno, pod, violations) = Default::default();
        Self { request, facts, attributes, namespace, passed_over, is_selected_by_kyverno, pod, violations }
    }

    /// The same request with another object.
    pub fn of<'o>(&'o self, object: &'o Value) -> Review<'o> {
        Review::new(PolicyRequest { object, ..self.request }, self.facts)
    }

    /// The `AdmissionRequest`, without its objects.
    pub fn attributes(&self) -> &Value {
        self.attributes.get_or_init(|| {
            let request = self.request;
            let (group, version) = group_and_version(request.api_version);
            let kind = json!({"group": group, "version": version, "kind": request.kind});
            let resource = json!({"group": group, "version": version, "resource": request.resource});
            let user = request.user.map(|user| match user.groups.is_empty() {
                true => json!({"username": user.name}),
                false => json!({"username": user.name, "groups": user.groups}),
            });
            let options = match request.operation {
                "CREATE" => json!({"kind": "CreateOptions", "apiVersion": "meta.k8s.io/v1"}),
                "UPDATE" => json!({"kind": "UpdateOptions", "apiVersion": "meta.k8s.io/v1"}),
                "DELETE" => json!({"kind": "DeleteOptions", "apiVersion": "meta.k8s.io/v1"}),
                _ => Value::Null,
            };
            let mut attributes = json!({
                "operation": request.operation, "uid": "", "kind": kind, "resource": resource, "requestKind": kind,
                "requestResource": resource, "userInfo": user.unwrap_or_else(|| json::hidden(UNKNOWN_USER)),
                "dryRun": false, "options": options,
            });
            let name = json::text(request.subject(), &["metadata", "name"]);
            for (key, text) in [
                ("name", name),
                ("namespace", if request.is_for_namespace() { name } else { request.namespace }),
                ("subResource", request.subresource),
                ("requestSubResource", request.subresource),
            ] {
                if !text.is_empty() {
                    attributes[key] = text.into();
                }
            }
            attributes
        })
    }

    /// Whether `selector` selects the object's namespace. An object that is in none is always selected.
    pub(crate) fn is_in_namespace(&self, selector: &LabelSelector) -> Fallible<bool> {
        match self.request {
            _ if selector::is_empty(selector) => Ok(true),
            request if request.is_for_namespace() => selector::selects_namespace(selector, request.subject()),
            PolicyRequest { namespace: "", .. } => Ok(true),
            _ => selector::selects_namespace(selector, self.namespace()),
        }
    }

    fn known_namespace(&self) -> Option<&'r Value> {
        self.facts.get(LookupKind::Kind { group: "", kind: "Namespace" }, "", self.request.namespace)
    }

    /// The object's Namespace, or null if it is in none. Of one that is not among the facts, only the name is known.
    pub fn namespace(&self) -> &Value {
        self.namespace.get_or_init(|| {
            let name = self.request.namespace;
            if name.is_empty() {
                return Value::Null;
            }
            let mut namespace = self.known_namespace().cloned().unwrap_or_else(|| {
                let hidden = json::hidden(format_args!("Namespace `{name}`"));
                json!({"metadata": {"name": name, "labels": hidden, "annotations": hidden}})
            });
            if let Some(metadata) = namespace.get_mut("metadata").and_then(Value::as_object_mut) {
                let labels = metadata.entry("labels").or_insert(Value::Null);
                if labels.is_null() || labels.is_object() {
                    labels[selector::NAME_LABEL] = name.into();
                }
            }
            namespace
        })
    }
}

impl Inputs for Review<'_> {
    fn object(&self) -> &Value {
        self.request.object
    }

    fn old_object(&self) -> &Value {
        self.request.old_object
    }

    fn request(&self) -> &Value {
        self.attributes()
    }

    fn namespace_object(&self) -> &Value {
        self.namespace()
    }

    fn request_resource(&self) -> Fallible<AuthorizerCheck> {
        let request = self.request;
        Ok(AuthorizerCheck {
            group: request.group().into(),
            resource: request.resource.into(),
            subresource: request.subresource.into(),
            namespace: request.namespace.into(),
            name: request.name()?.into(),
            ..AuthorizerCheck::default()
        })
    }

    fn allows(&self, user: Option<&User>, access: &AccessRequest<'_>) -> Fallible<bool> {
        self.facts.allows(user.map_or_else(|| self.request.known_user(), Ok)?, access).map_err(Fault::needs)
    }

    fn get(&self, group: &str, plural: &str, namespace: &str, name: &str) -> Fallible<Option<&Value>> {
        LookupKind::Resource { group, plural }.look_up(self.facts, namespace, name)
    }

    fn list(&self, group: &str, plural: &str, namespace: &str) -> Fallible<Vec<&Value>> {
        LookupKind::Resource { group, plural }.look_through(self.facts, namespace)
    }
}
