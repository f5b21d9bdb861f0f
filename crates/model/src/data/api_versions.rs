//! The API versions that charts ask about in `.Capabilities.APIVersions`.

use crate::version::KubeVersion;

/// An API version, the first and last minor release that serve it by default, and the kinds that charts test for.
const KUBERNETES: &[(&str, u32, u32, &str)] = &[
    ("v1", 0, u32::MAX, "ConfigMap Namespace PersistentVolumeClaim Pod Secret Service ServiceAccount"),
    ("admissionregistration.k8s.io/v1", 16, u32::MAX, "MutatingWebhookConfiguration ValidatingWebhookConfiguration"),
    ("admissionregistration.k8s.io/v1", 30, u32::MAX, "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding"),
    ("apiextensions.k8s.io/v1", 16, u32::MAX, "CustomResourceDefinition"),
    ("apiregistration.k8s.io/v1", 10, u32::MAX, "APIService"),
    ("apps/v1", 9, u32::MAX, "DaemonSet Deployment ReplicaSet StatefulSet"),
    ("autoscaling/v1", 2, u32::MAX, "HorizontalPodAutoscaler"),
    ("autoscaling/v2", 23, u32::MAX, "HorizontalPodAutoscaler"),
    ("autoscaling/v2beta2", 12, 25, "HorizontalPodAutoscaler"),
    ("batch/v1", 2, u32::MAX, "Job"),
    ("batch/v1", 21, u32::MAX, "CronJob"),
    ("batch/v1beta1", 8, 24, "CronJob"),
    ("networking.k8s.io/v1", 7, u32::MAX, "NetworkPolicy"),
    ("networking.k8s.io/v1", 19, u32::MAX, "Ingress IngressClass"),
    ("networking.k8s.io/v1beta1", 14, 21, "Ingress"),
    ("node.k8s.io/v1", 20, u32::MAX, "RuntimeClass"),
    ("policy/v1", 21, u32::MAX, "PodDisruptionBudget"),
    ("policy/v1beta1", 10, 24, "PodDisruptionBudget PodSecurityPolicy"),
    ("rbac.authorization.k8s.io/v1", 8, u32::MAX, "ClusterRole ClusterRoleBinding Role RoleBinding"),
    ("resource.k8s.io/v1", 34, u32::MAX, "DeviceClass ResourceClaim ResourceClaimTemplate"),
    ("scheduling.k8s.io/v1", 14, u32::MAX, "PriorityClass"),
    ("storage.k8s.io/v1", 6, u32::MAX, "StorageClass"),
    ("storage.k8s.io/v1", 18, u32::MAX, "CSIDriver"),
];

/// What every OpenShift 4 cluster adds, its monitoring stack included.
const OPENSHIFT: &[(&str, &str)] = &[
    ("apps.openshift.io/v1", "DeploymentConfig"),
    ("authorization.openshift.io/v1", "RoleBindingRestriction"),
    ("build.openshift.io/v1", "Build BuildConfig"),
    ("config.openshift.io/v1", "ClusterVersion Infrastructure"),
    ("console.openshift.io/v1", "ConsoleLink"),
    ("image.openshift.io/v1", "ImageStream"),
    ("monitoring.coreos.com/v1", "Alertmanager PodMonitor Probe Prometheus PrometheusRule ServiceMonitor"),
    ("operator.openshift.io/v1", "IngressController"),
    ("operators.coreos.com/v1", "OperatorGroup"),
    ("operators.coreos.com/v1alpha1", "ClusterServiceVersion Subscription"),
    ("project.openshift.io/v1", "Project"),
    ("route.openshift.io/v1", "Route"),
    ("security.openshift.io/v1", "SecurityContextConstraints"),
    ("template.openshift.io/v1", "Template"),
    ("user.openshift.io/v1", "Group User"),
];

/// Each as `GROUP/VERSION`, and with each kind as `GROUP/VERSION/KIND`.
pub fn served(version: KubeVersion, is_openshift: bool) -> impl Iterator<Item = String> {
    let current = KUBERNETES.iter().filter(move |(_, first, last, _)| (*first..=*last).contains(&version.0));
    let all =
        current.map(|(name, .., kinds)| (*name, *kinds)).chain(OPENSHIFT.iter().copied().filter(move |_| is_openshift));
    all.flat_map(|(name, kinds)| {
        [name.into()].into_iter().chain(kinds.split(' ').map(move |kind| format!("{name}/{kind}")))
    })
}
