//! The API objects that a pod or a PersistentVolume refers to.

use clearance_cluster::View;
use clearance_model::{
    NameRef, Object, Text,
    data::node_features::{EPHEMERAL_CLAIMS, EXPAND_SECRET, RESOURCE_CLAIMS},
    pod::{ContainerSlot, MIRROR_ANNOTATION, Pod},
    route,
    route::Route,
    storage::PersistentVolume,
    volume::VolumeSource,
    workload::{EXTENDED_RESOURCES, Workload},
};
use compact_str::format_compact;

/// A kind of object that a node reaches through its pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub enum ReferencedKind {
    Secret,
    ServiceAccount,
    ConfigMap,
    PersistentVolumeClaim,
    PersistentVolume,
    ResourceClaim,
}

/// The field of a pod that holds a reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReferenceField {
    ServiceAccount,
    PullSecret(usize),
    Env(ContainerSlot),
    EnvFrom(ContainerSlot, usize),
    Volume(usize),
    ResourceClaim(usize),
    /// The claim that the scheduler made for the extended resources which the pod requests.
    ExtendedResources,
}

impl ReferenceField {
    /// The route from the pod to this field.
    pub fn route(self) -> Route {
        match self {
            Self::ServiceAccount => route!["spec", "serviceAccountName"],
            Self::PullSecret(index) => route!["spec", "imagePullSecrets", index],
            Self::Env(slot) => slot.route().to("env"),
            Self::EnvFrom(slot, index) => slot.route().to("envFrom").to(index),
            Self::Volume(index) => route!["spec", "volumes", index],
            Self::ResourceClaim(index) => route!["spec", "resourceClaims", index],
            Self::ExtendedResources => route!["status", "extendedResourceClaimStatus"],
        }
    }
}

/// Calls `visit` with everything in its namespace that a pod lets its node read.
pub(super) fn of_workload(
    view: View<'_>,
    workload: &Object<Workload>,
    visit: &mut impl FnMut(ReferencedKind, &str, ReferenceField),
) {
    let pod = &workload.pod;
    // A node writes its own mirror pods, so they must give it nothing.
    if pod.annotations.get(MIRROR_ANNOTATION).is_some() {
        return;
    }
    visit(ReferencedKind::ServiceAccount, pod.service_account(), ReferenceField::ServiceAccount);
    of_pod(pod, visit);
    // Admission copies the account's pull secrets into a pod. One with a UID has been through that.
    if workload.meta.uid.is_empty()
        && pod.spec.image_pull_secrets.is_empty()
        && let Some(account) = view.service_account(workload.namespace(), pod.service_account())
    {
        account
            .image_pull_secrets
            .iter()
            .for_each(|secret| visit(ReferencedKind::Secret, &secret.name, ReferenceField::ServiceAccount));
    }
    for (index, volume) in pod.spec.volumes.iter().enumerate() {
        if matches!(volume.source, VolumeSource::Ephemeral(_)) && view.has(EPHEMERAL_CLAIMS) {
            visit(
                ReferencedKind::PersistentVolumeClaim,
                &ephemeral_claim(workload, &volume.name),
                ReferenceField::Volume(index),
            );
        }
    }
    for (index, claim) in pod.spec.resource_claims.iter().enumerate().filter(|_| view.has(RESOURCE_CLAIMS)) {
        if let Some(name) = claim.resource_claim_name.as_deref().or(workload.generated_claims.get(&claim.name)) {
            visit(ReferencedKind::ResourceClaim, name, ReferenceField::ResourceClaim(index));
        }
    }
    if let Some(name) = workload.generated_claims.get(EXTENDED_RESOURCES) {
        visit(ReferencedKind::ResourceClaim, name, ReferenceField::ExtendedResources);
    }
}

/// The name of the claim behind a pod's ephemeral volume.
pub fn ephemeral_claim(pod: &Object<Workload>, volume: &str) -> Text {
    format_compact!("{}-{volume}", pod.name())
}

/// Whether a pod names a service account, as opposed to being given the default one.
pub fn names_account(pod: &Pod) -> bool {
    !(pod.spec.service_account_name.is_empty() && pod.spec.service_account.is_empty())
}

/// Calls `visit` with each Secret, ConfigMap and PersistentVolumeClaim that a pod names.
pub fn of_pod(pod: &Pod, visit: &mut impl FnMut(ReferencedKind, &str, ReferenceField)) {
    let mut visit = |kind, name: Option<&Text>, field| {
        name.into_iter().filter(|name| !name.is_empty()).for_each(|name| visit(kind, name, field));
    };
    for (index, secret) in pod.spec.image_pull_secrets.iter().enumerate() {
        visit(ReferencedKind::Secret, Some(&secret.name), ReferenceField::PullSecret(index));
    }
    for (slot, container) in pod.containers() {
        let whole =
            container.env_from.iter().enumerate().map(|(index, source)| (source, ReferenceField::EnvFrom(slot, index)));
        for (source, field) in whole.chain(container.env.iter().map(|source| (source, ReferenceField::Env(slot)))) {
            visit(ReferencedKind::Secret, name(source.secret_ref.as_ref()), field);
            visit(ReferencedKind::ConfigMap, name(source.config_map_ref.as_ref()), field);
        }
    }
    for (index, volume) in pod.spec.volumes.iter().enumerate() {
        let field = ReferenceField::Volume(index);
        match &volume.source {
            VolumeSource::Secret(secret) => visit(ReferencedKind::Secret, Some(secret), field),
            VolumeSource::ConfigMap(map) => visit(ReferencedKind::ConfigMap, Some(map), field),
            VolumeSource::Claim(claim) => visit(ReferencedKind::PersistentVolumeClaim, Some(&claim.claim_name), field),
            VolumeSource::Csi(csi) => visit(ReferencedKind::Secret, name(csi.node_publish_secret_ref.as_ref()), field),
            VolumeSource::Plugin("azureFile", plugin) => {
                visit(ReferencedKind::Secret, Some(&plugin.secret_name), field)
            }
            VolumeSource::Plugin(_, plugin) => visit(ReferencedKind::Secret, name(plugin.secret_ref.as_ref()), field),
            VolumeSource::Projected(sources) => {
                for source in sources {
                    visit(ReferencedKind::Secret, name(source.secret.as_deref()), field);
                    visit(ReferencedKind::ConfigMap, name(source.config_map.as_deref()), field);
                }
            }
            _ => {}
        }
    }
}

/// The namespace and name of each Secret that a kubelet needs to mount a bound volume.
pub(super) fn of_volume<'v>(view: View<'_>, volume: &'v PersistentVolume) -> Vec<(&'v str, &'v str)> {
    let home = volume.spec.claim_ref.as_ref().map_or("", |claim| &claim.namespace);
    let or_home = |namespace: &'v str| if namespace.is_empty() { home } else { namespace };
    let parts = |secret: &'v NameRef| (secret.namespace.as_str(), secret.name.as_str());
    match &volume.spec.volume.source {
        VolumeSource::Csi(csi) => {
            let expand = csi.node_expand_secret_ref.as_deref().filter(|_| view.has(EXPAND_SECRET));
            let all = [csi.node_publish_secret_ref.as_ref(), csi.node_stage_secret_ref.as_deref(), expand];
            all.into_iter().flatten().map(parts).collect()
        }
        VolumeSource::Plugin("azureFile", plugin) => {
            vec![(or_home(plugin.secret_namespace.as_deref().unwrap_or_default()), &plugin.secret_name)]
        }
        VolumeSource::Plugin("cinder" | "storageos", plugin) => plugin.secret_ref.iter().map(parts).collect(),
        VolumeSource::Plugin(_, plugin) => {
            plugin.secret_ref.iter().map(parts).map(|(namespace, name)| (or_home(namespace), name)).collect()
        }
        _ => Vec::new(),
    }
}

fn name(reference: Option<&NameRef>) -> Option<&Text> {
    reference.map(|reference| &reference.name)
}
