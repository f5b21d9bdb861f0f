//! Policies that fill nothing in, so that pods run as they will without the plugin while it can still be undone.

use clearance_cluster::Cluster;
use clearance_model::{
    Object, Text,
    json::without_nulls,
    rbac::PolicyRule,
    security_policy::{IdRange, Ids, PolicyKind, SecurityPolicy},
};
use itertools::Itertools;
use serde_json::{Value, json};

use super::holders;
use crate::{
    limits,
    manifests::role_and_bindings,
    migrate::{PlanAction, PlanStep},
};

/// It sorts first, since the plugin goes by name when every policy would change a pod, if only by an annotation.
const PREFIX: &str = "0-non-mutating-";

pub(super) fn is_copy_name(name: &str) -> bool {
    name.starts_with(PREFIX)
}

pub(super) fn is_copy(policy: &Object<SecurityPolicy>) -> bool {
    is_copy_name(policy.name())
}

/// Whether a policy fills anything in.
pub(super) fn mutates(policy: &SecurityPolicy) -> bool {
    let ids = [&policy.run_as_user, &policy.run_as_group, &policy.fs_group, &policy.supplemental_groups];
    ids.iter().any(|ids| !matches!(ids, Ids::Any | Ids::May(_)))
        || !policy.escalation
        || policy.default_escalation.is_some()
        || policy.read_only_root
        || policy.selinux.is_some()
        || !policy.added_capabilities.is_empty()
        || !policy.dropped_capabilities.is_empty()
        || policy.seccomp.default.is_some()
        || policy.default_app_armor.is_some()
        || policy.runtime_classes.as_ref().is_some_and(|classes| classes.default_runtime_class_name.is_some())
}

/// A copy of each policy that mutates, for whoever may use the original by name.
pub(super) fn step(cluster: &Cluster) -> PlanStep {
    let mut objects = Vec::new();
    for policy in cluster.facts.psps.iter(None).filter(|policy| mutates(policy)) {
        let name = limits::object_name(&format!("{PREFIX}{}", policy.name()));
        objects.push(manifest(&name, policy));
        let rule = [PolicyRule::least_for(&PolicyKind::Psp.use_request().named(&name))];
        for (scope, grants) in holders::grants(cluster.view(), policy.name()) {
            let by_name = grants.iter().filter(|grant| !grant.rule().resource_names.is_empty());
            let subjects = by_name.map(|grant| grant.bound.principal).collect_vec();
            let namespace = Some(scope).filter(|scope| !scope.is_empty());
            objects.extend(role_and_bindings(namespace, &format!("psp-{name}"), &rule, &subjects));
        }
    }
    let title = "Add non-mutating copies of the policies; to undo this step, delete the copies";
    PlanStep::new("non-mutating-policies", title, objects.into_iter().map(PlanAction::apply).collect())
}

/// What cannot be required without being filled in is allowed.
fn manifest(name: &str, policy: &SecurityPolicy) -> Value {
    let any = json!({"rule": "RunAsAny"});
    let ranges = |ranges: &[IdRange]| ranges.iter().map(|one| json!({"min": one.min, "max": one.max})).collect_vec();
    let groups = |ids: &Ids| match ids {
        Ids::Must(allowed) | Ids::May(allowed) => json!({"rule": "MayRunAs", "ranges": ranges(allowed)}),
        _ => any.clone(),
    };
    let named = |key: &str, names: &[Text]| names.iter().map(|name| json!({key: name})).collect_vec();
    let paths =
        policy.host_paths.iter().map(|path| json!({"pathPrefix": path.path_prefix, "readOnly": path.read_only}));
    let mut spec = json!({
        "privileged": policy.privileged,
        "allowPrivilegeEscalation": true,
        "hostNetwork": policy.host_network,
        "hostPID": policy.host_pid,
        "hostIPC": policy.host_ipc,
        "hostPorts": ranges(&policy.host_ports),
        "runAsUser": any,
        "seLinux": any,
        "runAsGroup": groups(&policy.run_as_group),
        "fsGroup": groups(&policy.fs_group),
        "supplementalGroups": groups(&policy.supplemental_groups),
        "allowedCapabilities": policy.allowed_capabilities.iter().chain(&policy.added_capabilities).unique().collect_vec(),
        "allowedUnsafeSysctls": policy.unsafe_sysctls,
        "forbiddenSysctls": policy.forbidden_sysctls,
        "volumes": policy.volumes,
        "allowedHostPaths": paths.collect_vec(),
        "allowedFlexVolumes": named("driver", &policy.flex_drivers),
        "allowedCSIDrivers": named("name", &policy.csi_drivers),
        "runtimeClass": policy.runtime_classes.as_ref().map(|own| json!({"allowedRuntimeClassNames": own.allowed_runtime_class_names})),
    });
    spec.as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| *value != false && *value != json!([])));
    let annotations = json!({
        "seccomp.security.alpha.kubernetes.io/allowedProfileNames":
            (!policy.seccomp.allowed.is_empty()).then(|| policy.seccomp.allowed.join(",")),
        "apparmor.security.beta.kubernetes.io/allowedProfileNames":
            policy.allowed_app_armor.as_ref().map(|names| names.join(",")),
    });
    let metadata = json!({"name": name, "annotations": annotations});
    without_nulls(
        json!({"apiVersion": "policy/v1beta1", "kind": "PodSecurityPolicy", "metadata": metadata, "spec": spec}),
    )
}
