//! The plugin's `limitedResources`: what may be used only where a quota covers it.

use clearance_cluster::Cluster;
use clearance_model::{
    Object,
    json::{items, text},
    limits::Quota,
    resources::ResourceList,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Denial, Request};

/// The entries of the plugin's configuration, whether that is inline or a file of its own.
pub(super) fn entries(cluster: &Cluster) -> impl Iterator<Item = &Value> {
    let configurations = cluster.documents.iter().flat_map(|document| {
        let inline = items(&document.value["plugins"]).iter().filter(|plugin| plugin["name"] == "ResourceQuota");
        inline.map(|plugin| &plugin["configuration"]).chain([&document.value])
    });
    configurations.flat_map(|configuration| items(&configuration["limitedResources"]))
}

/// `quotas` are those that the object counts against.
pub(super) fn refusal(
    request: &Request<'_, '_>,
    usage: &ResourceList,
    quotas: &[&Object<Quota>],
    is_in_scope: impl Fn(&Quota) -> bool,
) -> Option<Denial> {
    let mut own = entries(request.view.cluster)
        .filter(|entry| request.resource.is(text(&entry["apiGroup"]), text(&entry["resource"])));
    let message = own.find_map(|entry| {
        let is_limited = |name: &str| items(&entry["matchContains"]).iter().any(|part| name.contains(text(part)));
        let bare = usage
            .iter()
            .find(|(name, _)| is_limited(name) && quotas.iter().all(|quota| quota.spec.hard.get(name).is_none()));
        let uncovered = items(&entry["matchScopes"]).iter().find(|scope| {
            let alone = Quota::deserialize(json!({"spec": {"scopeSelector": {"matchExpressions": [scope]}}}));
            alone.is_ok_and(|alone| is_in_scope(&alone))
                && !quotas.iter().any(|quota| quota.scopes().any(|(name, ..)| scope["scopeName"] == name))
        });
        let of_scope = |scope: &Value| {
            format!(
                "insufficient quota to match these scopes: [{{{} {} {}}}]",
                text(&scope["scopeName"]),
                text(&scope["operator"]),
                scope["values"]
            )
        };
        bare.map(|(name, _)| format!("insufficient quota to consume: {name}")).or(uncovered.map(of_scope))
    })?;
    let cause = clearance_model::cause::Cause::needed(clearance_model::route!["spec"]);
    Some(Denial::on(None, vec![crate::Ground { cause, text: message, set_by: None }]))
}
