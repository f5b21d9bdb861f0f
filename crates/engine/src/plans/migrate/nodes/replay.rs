//! Requests from an audit log, put to the authorizers and to NodeRestriction again.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Text,
    cluster::{Cluster, View},
    gates::{
        api_error::ApiError,
        authorization::{Decision, authorize},
        node_authorizer, node_restriction,
    },
    model::{access_request::AccessRequest, review::AdmissionRequest, user::User},
    plans::migrate::Breakage,
    wording::counted,
};

/// A request that the API server allowed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LoggedRequest {
    pub user: User,
    pub verb: Text,
    pub group: Text,
    pub resource: Text,
    pub subresource: Text,
    pub namespace: Text,
    pub name: Text,
    /// The path of a request that is for no resource.
    pub url: Option<Text>,
    /// The nodes that its field selector names.
    pub selected_nodes: Vec<Text>,
    /// What [`LoggedRequest::with_body`] kept of the object.
    pub body: Option<Value>,
}

/// Each distinct request, with how often it was made.
pub type RequestCounts = [(LoggedRequest, usize)];

impl LoggedRequest {
    /// Keeps as much of the request's object as NodeRestriction can judge without the object before it.
    #[must_use]
    pub fn with_body(self, body: Option<Value>) -> Self {
        let body = body.filter(|body| body.is_object() && self.user.as_node().is_some());
        let body = body.and_then(|body| match (self.verb.as_str(), self.resource.as_str()) {
            ("create", "pods" | "nodes" | "serviceaccounts" | "certificatesigningrequests" | "resourceslices") => {
                Some(body)
            }
            ("patch", "nodes") => Some(
                json!({"metadata": {"labels": body["metadata"]["labels"]}, "spec": {"taints": body["spec"]["taints"]}}),
            ),
            _ => None,
        });
        Self { body, ..self }
    }

    fn request(&self) -> AccessRequest<'_> {
        let Self { verb, group, resource, subresource, namespace, selected_nodes, .. } = self;
        // The log has the name of a new object, which no authorizer sees.
        let name = if verb == "create" && subresource.is_empty() { "" } else { &self.name };
        AccessRequest { verb, group, resource, subresource, namespace, name, url: self.url.as_deref(), selected_nodes }
    }

    fn describe(&self, count: usize) -> String {
        format!("{} ({})", AccessRequest { name: &self.name, ..self.request() }, counted(count, "request"))
    }

    /// The write that admission saw, as far as the log and the facts tell. What they do not is taken to be unchanged.
    fn write(&self, view: View<'_>) -> Option<AdmissionRequest> {
        let pod = node_authorizer::pod(view, &self.namespace, &self.name).filter(|_| self.resource == "pods");
        let node = pod.map_or(self.user.as_node()?, |pod| &pod.body.node_name);
        let known = json!({"metadata": {"name": self.name}, "spec": {"nodeName": node}, "nodeName": node});
        let is_judged_by_name =
            ["nodes", "leases", "csinodes"].contains(&self.resource.as_str()) && !self.name.is_empty();
        let (operation, object) = match (self.verb.as_str(), &self.body) {
            ("create", Some(body)) => ("CREATE", body),
            ("create", None) if is_judged_by_name => ("CREATE", &known),
            ("update" | "patch", body) => ("UPDATE", body.as_ref().unwrap_or(&known)),
            ("delete", _) => ("DELETE", &known),
            _ => return None,
        };
        let write = json!({
            "operation": operation, "resource": {"group": self.group, "resource": self.resource},
            "subResource": self.subresource, "namespace": self.namespace, "name": self.name,
            "userInfo": {"username": self.user.name, "groups": self.user.groups}, "object": object, "oldObject": known,
        });
        AdmissionRequest::deserialize(write).ok()
    }
}

/// The writes that NodeRestriction would refuse.
pub(super) fn restricted(cluster: &Cluster, log: &RequestCounts) -> Vec<Breakage> {
    let refused = log.iter().filter_map(|(logged, count)| {
        let (user, request) = (&logged.user.name, logged.describe(*count));
        Some(match node_restriction::admit(cluster.view(), &logged.write(cluster.view())?).err()? {
            ApiError::Forbidden(why) | ApiError::Invalid(why) => Breakage::certain(user, format!("{request}: {why}")),
            ApiError::NotFound(object) => Breakage::unknown(user, format!("{request}: {object} is not in the input")),
            ApiError::Unknown(why) | ApiError::Malformed(why) => Breakage::unknown(user, format!("{request}: {why}")),
        })
    });
    refused.collect()
}

/// The requests that are not allowed `after` a step, of the users that it concerns.
pub(super) fn refused(
    before: &Cluster,
    after: &Cluster,
    log: &RequestCounts,
    concerns: impl Fn(&User) -> bool,
) -> Vec<Breakage> {
    let with_pods: foldhash::HashSet<_> = node_authorizer::names(after.view()).into_iter().collect();
    let refused = log.iter().filter(|(logged, _)| concerns(&logged.user)).filter_map(|(logged, count)| {
        let (user, request, shown) = (&logged.user, logged.request(), logged.describe(*count));
        let unknown = |why: String| Some(Breakage::unknown(&user.name, format!("{shown}: {why}")));
        let reasons = match authorize(after.view(), user, &request) {
            Decision::Allowed(_) => return None,
            Decision::Unknown(authorizer) => return unknown(format!("it depends on the policy of `{authorizer}`")),
            Decision::Refused(reasons) => reasons.join("; "),
        };
        if !authorize(before.view(), user, &request).is_allowed() {
            return unknown("what allowed it is not in the input".into());
        }
        let why = match user.as_node() {
            Some(node) if reasons.starts_with("no relationship") && !with_pods.contains(node) => {
                return unknown(format!("no pod of node `{node}` is in the input"));
            }
            _ if !reasons.is_empty() => reasons,
            Some(_) => "no node may do this".into(),
            None => "this user is no node, and no binding allows it".into(),
        };
        Some(Breakage::certain(&user.name, format!("{shown}: {why}")))
    });
    refused.collect()
}
