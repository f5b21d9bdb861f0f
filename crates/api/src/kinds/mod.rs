//! The defaults and the validation of each built-in kind, a file each. A kind without one has its types checked.

mod autoscaler;
mod config_map;
mod cron_job;
mod csi_driver;
mod daemon_set;
mod definition;
mod deployment;
mod disruption_budget;
mod endpoint_slice;
mod ingress;
mod ingress_class;
mod job;
mod limit_range;
mod namespace;
mod network_policy;
mod persistent_volume;
mod persistent_volume_claim;
mod pod;
mod priority_class;
mod replica_set;
mod resource_quota;
mod role;
mod role_binding;
mod route;
mod rules;
mod runtime_class;
mod scc;
mod secret;
mod service;
mod stateful_set;
mod storage_class;
mod webhooks;

use clearance_model::{api_resource::group_and_version, data::kinds::BuiltInKind, names};
pub(crate) use rules::KindRules;

/// Whether this is a built-in kind for which the server has rules, beyond its schema, that are not modelled.
pub fn lacks_rules(api_version: &str, kind: &str) -> bool {
    rules(api_version, kind).is_partial && BuiltInKind::find(api_version, kind).is_some()
}

/// The rules of a built-in kind. Older versions that have other fields get none.
pub(crate) fn rules(api_version: &str, kind: &str) -> KindRules {
    let (group, version) = group_and_version(api_version);
    match (group.split('.').next().unwrap_or_default(), kind, version) {
        ("", "ConfigMap", _) => config_map::RULES,
        ("", "LimitRange", _) => limit_range::RULES,
        ("", "Namespace", _) => namespace::RULES,
        ("", "PersistentVolume", _) => persistent_volume::RULES,
        ("", "PersistentVolumeClaim", _) => persistent_volume_claim::RULES,
        ("", "Pod", _) => pod::RULES,
        ("", "PodTemplate", _) => pod::OF_TEMPLATE,
        ("", "ReplicationController", _) => replica_set::OF_REPLICATION_CONTROLLER,
        ("", "ResourceQuota", _) => resource_quota::RULES,
        ("", "Secret", _) => secret::RULES,
        ("", "Service", _) => service::RULES,
        ("", "ServiceAccount", _) => KindRules::USUAL,
        ("", "Endpoints", _) => KindRules { is_partial: true, ..KindRules::USUAL },
        ("admissionregistration", "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration", "v1") => {
            webhooks::RULES
        }
        ("apiextensions", "CustomResourceDefinition", "v1") => definition::RULES,
        ("apps", "DaemonSet", "v1") => daemon_set::RULES,
        ("apps", "Deployment", "v1") => deployment::RULES,
        ("apps", "ReplicaSet", "v1") => replica_set::RULES,
        ("apps", "StatefulSet", "v1") => stateful_set::RULES,
        ("apps" | "extensions", "DaemonSet" | "Deployment" | "DeploymentConfig" | "ReplicaSet" | "StatefulSet", _) => {
            pod::OF_OTHER_CONTROLLER
        }
        ("autoscaling", "HorizontalPodAutoscaler", "v1") => autoscaler::OF_FIRST_VERSION,
        ("autoscaling", "HorizontalPodAutoscaler", "v2" | "v2beta2") => autoscaler::RULES,
        ("batch", "CronJob", _) => cron_job::RULES,
        ("batch", "Job", _) => job::RULES,
        ("discovery", "EndpointSlice", "v1") => endpoint_slice::RULES,
        ("networking", "Ingress", "v1") => ingress::RULES,
        ("networking", "IngressClass", _) => ingress_class::RULES,
        ("networking", "NetworkPolicy", _) => network_policy::RULES,
        ("node", "RuntimeClass", "v1" | "v1beta1") => runtime_class::RULES,
        ("policy", "PodDisruptionBudget", _) => disruption_budget::RULES,
        ("rbac", "Role", _) => role::RULES,
        ("rbac", "ClusterRole", _) => role::OF_CLUSTER,
        ("rbac", "RoleBinding", "v1" | "v1beta1") => role_binding::RULES,
        ("rbac", "ClusterRoleBinding", "v1" | "v1beta1") => role_binding::OF_CLUSTER,
        ("route", "Route", _) => route::RULES,
        ("scheduling", "PriorityClass", _) => priority_class::RULES,
        ("security", "SecurityContextConstraints", _) => scc::RULES,
        ("storage", "CSIDriver", _) => csi_driver::RULES,
        ("storage", "StorageClass", _) => storage_class::RULES,
        _ => KindRules {
            name: |_, name| names::path_segment(name),
            takes_any_finalizer: true,
            is_partial: true,
            ..KindRules::USUAL
        },
    }
}
