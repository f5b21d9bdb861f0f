//! The kinds that gates read in a typed form. A new one is a line of the list below.

/// A kind that has a table of its own among the facts.
#[derive(Debug)]
pub struct FactKind {
    /// The API group; empty for the core one.
    pub group: &'static str,
    pub name: &'static str,
    pub namespaced: bool,
}

/// Hands the list to the macro `$with`. A row is the table's name, the body's type, the type that it is read as, the API
/// group, the kind, and whether that is namespaced.
#[macro_export]
macro_rules! fact_kinds {
    ($with:ident) => {
        $with! {
            snapshots: $crate::snapshot::Snapshot = "clearance.dev", "Snapshot", false;
            namespaces: $crate::Namespace = "", "Namespace", false;
            service_accounts: $crate::ServiceAccount = "", "ServiceAccount", true;
            pod_security_configurations: $crate::level::PodSecurityConfiguration =
                "pod-security.admission.config.k8s.io", "PodSecurityConfiguration", false;
            sccs: $crate::security_policy::SecurityPolicy | $crate::security_policy::WrittenScc =
                "security.openshift.io", "SecurityContextConstraints", false;
            psps: $crate::security_policy::SecurityPolicy | $crate::security_policy::WrittenPsp =
                "policy", "PodSecurityPolicy", false;
            roles: $crate::rbac::Role = "rbac.authorization.k8s.io", "Role", true;
            cluster_roles: $crate::rbac::Role = "rbac.authorization.k8s.io", "ClusterRole", false;
            role_bindings: $crate::rbac::Binding = "rbac.authorization.k8s.io", "RoleBinding", true;
            cluster_role_bindings: $crate::rbac::Binding = "rbac.authorization.k8s.io", "ClusterRoleBinding", false;
            custom_resources: $crate::custom_resource::CustomResource =
                "apiextensions.k8s.io", "CustomResourceDefinition", false;
            nodes: $crate::node::Node = "", "Node", false;
            volume_attachments: $crate::node::OnNode = "storage.k8s.io", "VolumeAttachment", false;
            resource_slices: $crate::node::OnNode = "resource.k8s.io", "ResourceSlice", false;
            pod_certificate_requests: $crate::node::OnNode = "certificates.k8s.io", "PodCertificateRequest", true;
            claims: $crate::storage::Claim = "", "PersistentVolumeClaim", true;
            persistent_volumes: $crate::storage::PersistentVolume = "", "PersistentVolume", false;
            storage_classes: $crate::storage::StorageClass = "storage.k8s.io", "StorageClass", false;
            csi_drivers: $crate::storage::CsiDriver = "storage.k8s.io", "CSIDriver", false;
            limit_ranges: $crate::limits::LimitRange = "", "LimitRange", true;
            quotas: $crate::limits::Quota = "", "ResourceQuota", true;
            cluster_quotas: $crate::limits::Quota | $crate::limits::WrittenClusterQuota = "quota.openshift.io", "ClusterResourceQuota", false;
            priority_classes: $crate::classes::PriorityClass = "scheduling.k8s.io", "PriorityClass", false;
            runtime_classes: $crate::classes::RuntimeClass = "node.k8s.io", "RuntimeClass", false;
            mutating_webhooks: $crate::webhooks::Webhooks =
                "admissionregistration.k8s.io", "MutatingWebhookConfiguration", false;
            validating_webhooks: $crate::webhooks::Webhooks =
                "admissionregistration.k8s.io", "ValidatingWebhookConfiguration", false;
            operator_groups: $crate::operators::OperatorGroup = "operators.coreos.com", "OperatorGroup", true;
        }
    };
}

macro_rules! list {
    ($($table:ident: $body:ty $(| $written:ty)? = $group:literal, $name:literal, $namespaced:literal;)*) => {
        pub static FACT_KINDS: &[FactKind] = &[$(FactKind { group: $group, name: $name, namespaced: $namespaced },)*];
    };
}
fact_kinds!(list);

impl FactKind {
    /// The kind with this group and name.
    pub fn find(group: &str, name: &str) -> Option<&'static Self> {
        FACT_KINDS.iter().find(|kind| kind.name == name && kind.group == group)
    }
}
