//! Configuration documents, which are few, small and shaped differently in each version.

use crate::Text;

/// A document kept whole.
#[derive(Clone, Debug, PartialEq)]
pub struct ConfigDocument {
    pub api_version: Text,
    pub value: serde_json::Value,
}

/// The kinds that are kept as a [`ConfigDocument`]: API group, then kind.
pub const DOCUMENT_KINDS: &[(&str, &str)] = &[
    ("apiserver.config.k8s.io", "AdmissionConfiguration"),
    ("apiserver.k8s.io", "AdmissionConfiguration"),
    ("apiserver.config.k8s.io", "AuthorizationConfiguration"),
    ("apiserver.config.k8s.io", "ResourceQuotaConfiguration"),
    ("kubeadm.k8s.io", "ClusterConfiguration"),
    ("kubeadm.k8s.io", "InitConfiguration"),
    ("kubeadm.k8s.io", "JoinConfiguration"),
    ("kubeadm.k8s.io", "MasterConfiguration"),
    ("kubeadm.k8s.io", "NodeConfiguration"),
    ("core.gardener.cloud", "Shoot"),
    ("garden.sapcloud.io", "Shoot"),
    ("", "Config"),
];
