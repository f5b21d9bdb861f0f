//! What the Node authorizer and NodeRestriction do differently from release to release.

use super::feature::Feature;

/// A node reads the ConfigMap that its `spec.configSource` names.
pub const CONFIG_SOURCE: Feature = Feature::since(11).until(21).gated("DynamicKubeletConfig");
/// A mirror pod must be owned by its Node.
pub const MIRROR_POD_OWNER: Feature = Feature::since(20);
/// A node reads the claim of an ephemeral volume.
pub const EPHEMERAL_CLAIMS: Feature = Feature::since(21).gated("GenericEphemeralVolume");
/// A node reads a CSI volume's `nodeExpandSecretRef`.
pub const EXPAND_SECRET: Feature = Feature::since(27).gated("CSINodeExpandSecret");
/// Nodes have rules for ResourceSlices.
pub const RESOURCE_SLICES: Feature = Feature::since(30);
/// A node deletes its ResourceSlices all at once.
pub const SLICE_CLEANUP: Feature = Feature::since(31);
/// A node's certificate request must be for its own name.
pub const OWN_CERTIFICATE: Feature = Feature::since(31);
/// A node may not change its Node's owners. 1.31.12, 1.32.8 and 1.33.4 brought this to their releases.
pub const NODE_OWNERS: Feature = Feature::since(31);
/// A node reads only its own Node and pods, and lists them with a field selector.
pub const SELECTORS: Feature = Feature::since(32).gated("AuthorizeNodeWithSelectors");
/// A node reports the progress of a claim's expansion.
pub const EXPANSION_RECOVERY: Feature = Feature::since(32).gated("RecoverVolumeExpansionFailure");
/// A token's audience must be one that the pod's volumes ask for, or be granted by RBAC.
pub const TOKEN_AUDIENCE: Feature = Feature::since(33).gated("ServiceAccountNodeAudienceRestriction");
/// A node reads the service accounts of its pods.
pub const ACCOUNT_READS: Feature = Feature::since(34).gated("KubeletServiceAccountTokenForCredentialProviders");
/// Pods have resource claims, which their node reads.
pub const RESOURCE_CLAIMS: Feature = Feature::since(34).gated("DynamicResourceAllocation");
/// A mirror pod may have no resource claims. 1.32.6 and 1.33.2 brought this to their releases.
pub const MIRROR_POD_CLAIMS: Feature = Feature::since(32);
/// A mirror pod may refer to no API object at all, where earlier releases check four kinds.
pub const MIRROR_POD_ISOLATION: Feature = Feature::since(34);

/// A node asks for its pods' certificates, and reads their service accounts to do so.
pub const POD_CERTIFICATES: Feature = Feature::since(37).gated("PodCertificateRequest");
/// A pod certificate's signer must be one that the pod's volumes ask for, or be granted by RBAC.
pub const POD_CERTIFICATE_SIGNER: Feature = Feature::since(37);

/// `hostUsers: false` reaches the runtime.
pub const USER_NAMESPACES: Feature = Feature::since(33).gated("UserNamespacesSupport");
/// A variable must be UTF-8 to reach the runtime.
pub const TEXT_VARIABLES: Feature = Feature::since(1).until(34);
/// A kubelet refuses `supplementalGroupsPolicy: Strict` if its runtime lacks that.
pub const STRICT_GROUPS_REFUSED: Feature = Feature::since(33);

/// The rules for every node that no surveyed release has by default: verbs, API group and resource.
pub const LATER_RULES: &[(Feature, &[&str], &str, &str)] = &[
    (
        Feature::since(37).gated("ClusterTrustBundle"),
        &["get", "list", "watch"],
        "certificates.k8s.io",
        "clustertrustbundles",
    ),
    (POD_CERTIFICATES, &["create"], "certificates.k8s.io", "podcertificaterequests"),
    (Feature::since(37), &["create", "patch", "update"], "events.k8s.io", "events"),
];

/// The labels in Kubernetes' own domains that a kubelet may set.
pub const KUBELET_LABELS: &[&str] = &[
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "beta.kubernetes.io/os",
    "failure-domain.beta.kubernetes.io/region",
    "failure-domain.beta.kubernetes.io/zone",
    "kubernetes.io/arch",
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "topology.kubernetes.io/region",
    "topology.kubernetes.io/zone",
];

/// The domains in which, with their subdomains, a kubelet may set any label.
pub const KUBELET_LABEL_DOMAINS: &[&str] = &["kubelet.kubernetes.io", "node.kubernetes.io"];

/// Whether a label is in Kubernetes' own domains, and none of those that a kubelet may set.
pub fn is_reserved_label(label: &str) -> bool {
    let domain = label.split_once('/').map_or("", |(domain, _)| domain);
    let within = |parent: &&str| domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    ["kubernetes.io", "k8s.io"].iter().any(within)
        && !KUBELET_LABELS.contains(&label)
        && !KUBELET_LABEL_DOMAINS.iter().any(within)
}
