//! Requests from an audit log, put to the authorizers and to NodeRestriction again.

use clearance_access::{
    authorization::{Decision, authorize},
    node_authorizer,
};
use clearance_admission::{api_error::ApiError, node_restriction};
use clearance_cluster::{Cluster, View};
use clearance_model::{
    access_request::AccessRequest, review::AdmissionRequest, usage::LoggedRequest, user::User, wording::counted,
};
use serde::Deserialize;
use serde_json::json;

use crate::migrate::Breakage;

/// Each distinct request, with how often it was made.
pub type RequestCounts = [(LoggedRequest, usize)];

fn describe(logged: &LoggedRequest, count: usize) -> String {
    format!("{} ({})", AccessRequest { name: &logged.name, ..logged.request() }, counted(count, "request"))
}

/// The write that admission saw, as far as the log and the facts tell. What they do not is taken to be unchanged.
fn write(logged: &LoggedRequest, view: View<'_>) -> Option<AdmissionRequest> {
    let pod = node_authorizer::pod(view, &logged.namespace, &logged.name).filter(|_| logged.resource == "pods");
    let node = pod.map_or(logged.user.as_node()?, |pod| &pod.body.node_name);
    let known = json!({"metadata": {"name": logged.name}, "spec": {"nodeName": node}, "nodeName": node});
    let is_judged_by_name =
        ["nodes", "leases", "csinodes"].contains(&logged.resource.as_str()) && !logged.name.is_empty();
    let (operation, object) = match (logged.verb.as_str(), &logged.body) {
        ("create", Some(body)) => ("CREATE", body),
        ("create", None) if is_judged_by_name => ("CREATE", &known),
        ("update" | "patch", body) => ("UPDATE", body.as_ref().unwrap_or(&known)),
        ("delete", _) => ("DELETE", &known),
        _ => return None,
    };
    let write = json!({
        "operation": operation, "resource": {"group": logged.group, "resource": logged.resource},
        "subResource": logged.subresource, "namespace": logged.namespace, "name": logged.name,
        "userInfo": {"username": logged.user.name, "groups": logged.user.groups}, "object": object, "oldObject": known,
    });
    AdmissionRequest::deserialize(write).ok()
}

/// The writes that NodeRestriction would refuse.
pub(super) fn restricted(cluster: &Cluster, log: &RequestCounts) -> Vec<Breakage> {
    let refused = log.iter().filter_map(|(logged, count)| {
        let (user, request) = (&logged.user.name, describe(logged, *count));
        Some(match node_restriction::admit(cluster.view(), &write(logged, cluster.view())?).err()? {
            ApiError::Forbidden(why) | ApiError::Invalid(why) | ApiError::Internal(why) => {
                Breakage::certain(user, format!("{request}: {why}"))
            }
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
        let (user, request, shown) = (&logged.user, logged.request(), describe(logged, *count));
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
            None => "this user is not a node, and no binding allows it".into(),
        };
        Some(Breakage::certain(&user.name, format!("{shown}: {why}")))
    });
    refused.collect()
}
