//! Which service-account tokens a kubelet may ask for.

use clearance_access::{authorization::aggregate, node_authorizer, node_authorizer::references::ephemeral_claim};
use clearance_cluster::View;
use clearance_model::{
    Object,
    data::{drivers::InTreePlugin, node_features::TOKEN_AUDIENCE},
    review::Operation,
    volume::{Volume, VolumeSource},
    workload::Workload,
};
use itertools::Itertools;

use super::{NodeWrite, NodeWriteResult, all_of, items, require_uid, text};
use crate::api_error::{ApiError, require};

pub(super) fn admit(request: NodeWrite<'_>) -> NodeWriteResult {
    let NodeWrite { view, node, write } = request;
    if write.operation != Operation::Create || write.subresource != "token" {
        return Ok(());
    }
    let bound = &write.object["spec"]["boundObjectRef"];
    let (name, uid) = (text(&bound["name"]), text(&bound["uid"]));
    require(bound["apiVersion"] == "v1" && bound["kind"] == "Pod" && !name.is_empty(), || {
        "node requested token not bound to a pod".into()
    })?;
    require(!uid.is_empty(), || "node requested token with a pod binding without a uid".into())?;
    let pod = node_authorizer::pod(view, &write.namespace, name)
        .ok_or_else(|| ApiError::NotFound(format!("pod {name:?}")))?;
    let is_that_pod = require_uid(uid, pod, |_| {
        format!(
            "the UID in the bound object reference ({uid}) does not match the UID in record. \
             The object might have been deleted and then recreated"
        )
    });
    let runs_here =
        require(pod.node_name == node, || "node requested token bound to a pod scheduled on a different node".into());
    all_of([is_that_pod, runs_here, if view.has(TOKEN_AUDIENCE) { audience(request, pod) } else { Ok(()) }])
}

fn audience(request: NodeWrite<'_>, pod: &Object<Workload>) -> NodeWriteResult {
    let NodeWrite { view, write, .. } = request;
    let audiences = items(&write.object["spec"]["audiences"]);
    require(audiences.len() <= 1, || "node may only request 0 or 1 audiences".into())?;
    let audience = audiences.first().map_or("", text);
    let (asks, errors): (Vec<_>, Vec<_>) =
        pod.pod.spec.volumes.iter().map(|volume| asks_for(view, pod, volume, audience)).partition_result();
    if asks.contains(&true) {
        return Ok(());
    }
    require(errors.is_empty(), || format!("error validating audience {audience:?}: {}", aggregate(&errors)))?;
    require(request.is_granted("request-serviceaccounts-token-audience", audience, write.name())?, || {
        format!(
            "audience {audience:?} not found in pod spec volume, \
             {} is not authorized to request tokens for this audience",
            write.user.name
        )
    })
}

/// Whether a volume needs a token for `audience`, itself or through its CSI driver.
fn asks_for(view: View<'_>, pod: &Object<Workload>, volume: &Volume, audience: &str) -> Result<bool, String> {
    let source = match &volume.source {
        VolumeSource::Projected(sources) => {
            let mut tokens = sources.iter().filter_map(|source| source.service_account_token.as_ref());
            return Ok(tokens.any(|token| token.audience == audience));
        }
        VolumeSource::Claim(claim) => behind_claim(view, pod.namespace(), &claim.claim_name)?,
        VolumeSource::Ephemeral(_) => behind_claim(view, pod.namespace(), &ephemeral_claim(pod, &volume.name))?,
        inline => inline,
    };
    let name = match source {
        VolumeSource::Csi(csi) => csi.driver.as_str(),
        in_tree => match InTreePlugin::keyed(in_tree.key()).and_then(InTreePlugin::successor) {
            Some(driver) => driver,
            None => return Ok(false),
        },
    };
    let driver = view.facts.csi_drivers.get(None, "", name).ok_or_else(|| missing("csidriver.storage.k8s.io", name))?;
    Ok(driver.spec.token_requests.iter().any(|token| token.audience == audience))
}

fn behind_claim<'c>(view: View<'c>, namespace: &str, name: &str) -> Result<&'c VolumeSource, String> {
    let facts = &view.cluster.facts;
    let claim = facts.claims.get(None, namespace, name).ok_or_else(|| missing("persistentvolumeclaim", name))?;
    let name = &claim.spec.volume_name;
    let volume = facts.persistent_volumes.get(None, "", name).ok_or_else(|| missing("persistentvolume", name))?;
    Ok(&volume.body.spec.volume.source)
}

fn missing(resource: &str, name: &str) -> String {
    format!("{resource} {name:?} not found")
}
