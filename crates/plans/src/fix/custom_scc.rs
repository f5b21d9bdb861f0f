//! An SCC that admits one pod, and as little else as an SCC can.

use std::collections::BTreeSet;

use clearance_admission::pod_security::is_safe_sysctl;
use clearance_model::{
    pod::{Pod, SECCOMP_CONTAINER_PREFIX, SECCOMP_POD_ANNOTATION},
    security_context::{Profile, SecurityContext},
    version::KubeVersion,
    volume::{VolumeSource, policy_name},
};
use clearance_rules::survey::Judged;
use itertools::Itertools;
use serde_json::{Value, json};

fn contexts(pod: &Pod) -> impl Iterator<Item = &SecurityContext> {
    pod.containers().map(|(_, container)| &container.security_context)
}

/// The SCC for a workload's pod. It requires only what every container already has, so that it takes nothing away.
pub(super) fn manifest(name: &str, judged: &Judged<'_>) -> Option<Value> {
    let submitted = &judged.trace.scc.as_ref()?.submitted;
    let (pod, spec) = (&*submitted.pod, &submitted.pod.spec);
    let sources = || spec.volumes.iter().map(|volume| &volume.source);
    let mut volumes: BTreeSet<_> = sources().map(|source| policy_name(source.key())).collect();
    volumes.extend(submitted.gets_claims.then_some("persistentVolumeClaim"));
    volumes.extend(submitted.gets_token_volume.then_some("projected").or(volumes.is_empty().then_some("none")));
    let flex_drivers = sources().filter_map(|source| match source {
        VolumeSource::Plugin("flexVolume", flex) => Some(&flex.driver),
        _ => None,
    });
    let added: BTreeSet<_> = contexts(pod).flat_map(|context| &context.capabilities.add).collect();
    let is_always_dropped =
        |name: &&_| !added.contains(name) && contexts(pod).all(|context| context.capabilities.drop.contains(name));
    let dropped: BTreeSet<_> =
        contexts(pod).flat_map(|context| &context.capabilities.drop).filter(is_always_dropped).collect();
    let sysctls = spec
        .security_context
        .sysctls
        .iter()
        .map(|sysctl| &sysctl.name)
        .filter(|name| !is_safe_sysctl(name, KubeVersion(0)));

    let mut scc = json!({
        "apiVersion": "security.openshift.io/v1",
        "kind": "SecurityContextConstraints",
        "metadata": {"name": name},
        "allowPrivilegedContainer": contexts(pod).any(SecurityContext::is_privileged),
        "allowPrivilegeEscalation": contexts(pod).any(|context| context.allow_privilege_escalation != Some(false)),
        "readOnlyRootFilesystem": contexts(pod).all(|context| context.read_only_root_filesystem == Some(true)),
        "allowHostNetwork": spec.host_network,
        "allowHostPorts": pod.containers().any(|(slot, container)| pod.host_ports(slot, container).next().is_some()),
        "allowHostPID": spec.host_pid,
        "allowHostIPC": spec.host_ipc,
        "allowHostDirVolumePlugin": volumes.contains("hostPath"),
        "volumes": volumes,
        "allowedFlexVolumes": flex_drivers.unique().map(|driver| json!({"driver": driver})).collect::<Value>(),
        "allowedCapabilities": added,
        "defaultAddCapabilities": [],
        "requiredDropCapabilities": dropped,
        "allowedUnsafeSysctls": sysctls.collect_vec(),
        "seccompProfiles": seccomp(pod),
        "runAsUser": user(pod),
        "seLinuxContext": selinux(pod),
        "fsGroup": groups(spec.security_context.fs_group.iter()),
        "supplementalGroups": groups(spec.security_context.supplemental_groups.iter()),
    });
    if pod.has_user_namespace() {
        scc["userNamespaceLevel"] = json!("RequirePodLevel");
    }
    Some(scc)
}

/// A container that names no user keeps its image's, which may be root.
fn user(pod: &Pod) -> Value {
    let own = &pod.spec.security_context;
    let users: Option<BTreeSet<_>> = contexts(pod).map(|context| context.run_as_user.or(own.run_as_user)).collect();
    let is_non_root = |context: &SecurityContext| {
        context.run_as_non_root.or(own.run_as_non_root) == Some(true)
            && context.run_as_user.or(own.run_as_user) != Some(0)
    };
    match users.as_ref().and_then(|users| users.first().zip(users.last())) {
        Some((min, max)) if min == max => json!({"type": "MustRunAs", "uid": min}),
        Some((min, max)) => json!({"type": "MustRunAsRange", "uidRangeMin": min, "uidRangeMax": max}),
        None if contexts(pod).all(is_non_root) => json!({"type": "MustRunAsNonRoot"}),
        None => json!({"type": "RunAsAny"}),
    }
}

/// Where the pod names none, `MustRunAs` would add a group, and with `fsGroup` a rewrite of its volumes.
fn groups<'g>(named: impl Iterator<Item = &'g i64>) -> Value {
    let ranges = named.unique().map(|group| json!({"min": group, "max": group})).collect_vec();
    if ranges.is_empty() { json!({"type": "RunAsAny"}) } else { json!({"type": "MustRunAs", "ranges": ranges}) }
}

/// `MustRunAs` takes one whole label, and refuses one without a level.
fn selinux(pod: &Pod) -> Value {
    let own = pod.spec.security_context.se_linux_options.as_ref();
    let labels = contexts(pod).map(|context| context.se_linux_options.as_ref().or(own)).chain(own.map(Some));
    match labels.dedup().exactly_one() {
        Ok(None) => json!({"type": "MustRunAs"}),
        Ok(Some(label)) if !label.level.is_empty() => json!({"type": "MustRunAs", "seLinuxOptions": label}),
        _ => json!({"type": "RunAsAny"}),
    }
}

/// The first listed profile becomes the pod's, so a list fits only where no container would inherit a new one.
fn seccomp(pod: &Pod) -> Vec<String> {
    let own = pod.spec.security_context.seccomp_profile.as_ref();
    let fields = own
        .into_iter()
        .chain(contexts(pod).filter_map(|context| context.seccomp_profile.as_ref()))
        .map(Profile::to_annotation);
    let annotated = pod
        .annotations
        .iter()
        .filter(|(key, _)| *key == SECCOMP_POD_ANNOTATION || key.starts_with(SECCOMP_CONTAINER_PREFIX));
    let profiles = fields.map(String::from).chain(annotated.map(|(_, name)| name.into())).unique().collect_vec();
    let inherits_none = own.is_none() && contexts(pod).any(|context| context.seccomp_profile.is_none());
    if inherits_none && !profiles.is_empty() { vec!["*".into()] } else { profiles }
}
