//! What stops a whole pod before any of its containers is created.

use clearance_cluster::Runtime;
use clearance_model::{
    data::node_features::{STRICT_GROUPS_REFUSED, USER_NAMESPACES},
    fields::Fields,
    pod::pod_context,
    route::Route,
};

use super::{
    problem::{Halt, StartFailure},
    site::PodOnNode,
    sysctls::{self, SysctlPermission},
};

/// The kubelet maps this many IDs into a pod's user namespace.
const MAPPED_IDS: i64 = 65536;
/// Linux takes no longer host name.
const LONGEST_HOST_NAME: usize = 64;
const USUAL_DOMAIN: &str = "cluster.local";

pub(super) fn create(site: PodOnNode<'_>) -> Result<(), Halt> {
    let (pod, context) = (site.pod, &site.pod.spec.security_context);
    let mut special = sysctls::sysctls(pod, site.view.kube_version);
    if let Some((index, name, consent)) = special.find(|(.., consent)| *consent != SysctlPermission::Needed) {
        return StartFailure::Sysctl { index, name: name.into(), is_of_host: consent == SysctlPermission::OfHost }
            .stop();
    }
    let is_strict = context.supplemental_groups_policy.as_deref() == Some("Strict");
    if is_strict && site.runs_on(&[Runtime::Containerd1]) && site.view.has(STRICT_GROUPS_REFUSED) {
        return StartFailure::NoStrictGroups.stop();
    }
    if has_user_namespace(site) && site.runs_on(&[Runtime::Containerd1]) {
        return StartFailure::NoUserNamespaces.stop();
    }
    if let (None, Some(group)) = (context.run_as_user, context.run_as_group)
        && site.runs_on(&[Runtime::Containerd, Runtime::Containerd1])
    {
        return StartFailure::GroupWithoutUser(group).stop();
    }
    let own = [("runAsUser", context.run_as_user), ("runAsGroup", context.run_as_group), ("fsGroup", context.fs_group)];
    let groups = context.supplemental_groups.iter().map(|id| ("supplementalGroups", Some(*id)));
    own.into_iter().chain(groups).try_for_each(|(field, id)| map_id(site, id, || pod_context(field)))?;
    sysctls::write(pod, has_user_namespace(site).then_some(MAPPED_IDS))?;
    set_host_name(site)
}

/// Whether the kubelet allows a sysctl is in its configuration.
pub(super) fn consent(site @ PodOnNode { pod, .. }: PodOnNode<'_>) -> Result<(), Halt> {
    match sysctls::sysctls(pod, site.view.kube_version).next() {
        Some((_, name, _)) => Err(Halt::Doubt(format!("whether the kubelet allows sysctl `{name}`"))),
        None => Ok(()),
    }
}

fn has_user_namespace(site: PodOnNode<'_>) -> bool {
    site.pod.has_user_namespace() && site.view.has(USER_NAMESPACES)
}

/// Fails for an ID that the pod's user namespace lacks.
pub(super) fn map_id(site: PodOnNode<'_>, id: Option<i64>, route: impl Fn() -> Route) -> Result<(), Halt> {
    let unmapped = id.filter(|id| *id >= MAPPED_IDS && has_user_namespace(site));
    unmapped.map_or(Ok(()), |id| StartFailure::UnmappedId { route: route(), id }.stop())
}

fn set_host_name(PodOnNode { view, workload, pod, .. }: PodOnNode<'_>) -> Result<(), Halt> {
    let Some([host, subdomain]) = pod.launches.full_host_name.as_deref().filter(|_| !pod.spec.host_network) else {
        return Ok(());
    };
    let name = workload.name();
    // The shortest name that the controller gives to a pod.
    let (host, subdomain) = match workload.kind {
        "StatefulSet" => {
            let service =
                view.with_manifest(workload, |own| own.field("spec").map(|spec| spec.text("serviceName").into()));
            (format!("{name}-0"), service.flatten().unwrap_or_default())
        }
        _ if !host.is_empty() => (host.to_string(), subdomain.clone()),
        "Pod" => (name.into(), subdomain.clone()),
        "Deployment" => (format!("{name}-xxxxxxxx-xxxxx"), subdomain.clone()),
        _ => (format!("{name}-x"), subdomain.clone()),
    };
    let full = format!("{host}.{subdomain}.{}.svc.", workload.namespace());
    match full.len() {
        _ if subdomain.is_empty() => Ok(()),
        length if length > LONGEST_HOST_NAME => StartFailure::LongHostName(full + USUAL_DOMAIN).stop(),
        length if length + USUAL_DOMAIN.len() > LONGEST_HOST_NAME => Err(Halt::Risk(format!(
            "the cluster's domain: the host name `{full}{USUAL_DOMAIN}` would be over {LONGEST_HOST_NAME} characters"
        ))),
        _ => Ok(()),
    }
}
