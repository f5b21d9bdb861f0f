//! The admission plugins that each release of kube-apiserver has.

use crate::{release::Release, version::KubeVersion};

/// The release that brought the Node authorizer and NodeRestriction.
pub const NODE_CONFINEMENT: Release = Release::beta(7, 1);

/// The newest release whose own list of plugins a test compares with this table.
pub const VERIFIED_UP_TO: KubeVersion = KubeVersion(34);

/// The annotations of a Namespace that PodTolerationRestriction reads.
pub const DEFAULT_TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/defaultTolerations";
pub const ALLOWED_TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerationsWhitelist";
/// The annotation with which a ServiceAccount limits its pods to the Secrets that it lists.
pub const ENFORCE_MOUNTABLE_SECRETS: &str = "kubernetes.io/enforce-mountable-secrets";

/// The plugins that are off by default, can refuse or change an object, and have no stage here.
pub const UNMODELLED: [&str; 13] = [
    "AlwaysDeny",
    "AlwaysPullImages",
    "DenyServiceExternalIPs",
    "EventRateLimit",
    "ExtendedResourceToleration",
    "ImagePolicyWebhook",
    "InitialResources",
    "Initializers",
    "LimitPodHardAntiAffinityTopology",
    "OwnerReferencesPermissionEnforcement",
    "PersistentVolumeLabel",
    "PodPreset",
    "SecurityContextDeny",
];

/// One plugin.
#[derive(Clone, Copy, Debug)]
pub struct AdmissionPlugin {
    pub name: &'static str,
    pub since: Release,
    /// The first release without it.
    pub removed: Option<KubeVersion>,
    on_by_default: bool,
    /// Gardener does not let a Shoot disable it.
    pub required_by_gardener: bool,
}

impl AdmissionPlugin {
    /// Whether `release` has this plugin.
    pub fn is_in(&self, release: Release) -> bool {
        self.since <= release && self.removed.is_none_or(|removed| release.minor() < removed)
    }

    /// Whether `version` runs it without being told to. Before 1.10 no plugin was.
    pub fn is_default_in(&self, version: KubeVersion) -> bool {
        self.on_by_default && version >= KubeVersion(10) && self.is_in(version.into())
    }

    const fn removed(self, minor: u32) -> Self {
        Self { removed: Some(KubeVersion(minor)), ..self }
    }

    const fn required(self) -> Self {
        Self { required_by_gardener: true, ..self }
    }
}

const fn off(name: &'static str, since: u32) -> AdmissionPlugin {
    AdmissionPlugin {
        name,
        since: Release::first_of(since),
        removed: None,
        on_by_default: false,
        required_by_gardener: false,
    }
}

const fn on(name: &'static str, since: u32) -> AdmissionPlugin {
    AdmissionPlugin { on_by_default: true, ..off(name, since) }
}

/// Every plugin, with the minor version that brought it; 0 for one that is older than 1.6.
pub static PLUGINS: &[AdmissionPlugin] = &[
    off("AlwaysAdmit", 0),
    off("AlwaysDeny", 0),
    off("AlwaysPullImages", 0),
    on("CertificateApproval", 18),
    on("CertificateSigning", 18),
    on("CertificateSubjectRestriction", 18),
    on("ClusterTrustBundleAttest", 27),
    on("DefaultIngressClass", 18),
    on("DefaultStorageClass", 0),
    on("DefaultTolerationSeconds", 6),
    off("DenyEscalatingExec", 0).removed(21),
    off("DenyExecOnPrivileged", 0).removed(21),
    off("DenyServiceExternalIPs", 21),
    off("EventRateLimit", 8),
    off("ExtendedResourceToleration", 9),
    off("GenericAdmissionWebhook", 7).removed(9),
    off("ImagePolicyWebhook", 0),
    off("InitialResources", 0).removed(11),
    off("Initializers", 7).removed(14),
    on("JobValidation", 36).removed(37),
    off("LimitPodHardAntiAffinityTopology", 0),
    on("LimitRanger", 0),
    on("MutatingAdmissionPolicy", 32),
    on("MutatingAdmissionWebhook", 9).required(),
    off("NamespaceAutoProvision", 0),
    off("NamespaceExists", 0),
    on("NamespaceLifecycle", 0).required(),
    on("NodeDeclaredFeatureValidator", 35),
    AdmissionPlugin { since: NODE_CONFINEMENT, ..off("NodeRestriction", 7).required() },
    off("OwnerReferencesPermissionEnforcement", 0),
    off("PVCProtection", 9).removed(10),
    on("PersistentVolumeClaimResize", 8),
    off("PersistentVolumeLabel", 0).removed(31),
    on("PodGroupProtection", 36),
    on("PodGroupWorkloadExists", 36).removed(37),
    off("PodNodeSelector", 0),
    off("PodPreset", 6).removed(20),
    on("PodResizeValidator", 36),
    on("PodSecurity", 22).required(),
    off("PodSecurityPolicy", 0).removed(25),
    off("PodTolerationRestriction", 7),
    on("PodTopologyLabels", 33),
    on("Priority", 8).required(),
    on("ResourceQuota", 0),
    on("RuntimeClass", 16),
    off("SecurityContextDeny", 0).removed(30),
    on("ServiceAccount", 0),
    on("StorageObjectInUseProtection", 10).required(),
    on("TaintNodesByCondition", 12),
    on("ValidatingAdmissionPolicy", 26),
    on("ValidatingAdmissionWebhook", 9).required(),
];

/// The plugin with this name.
pub fn named(name: &str) -> Option<&'static AdmissionPlugin> {
    PLUGINS.iter().find(|plugin| plugin.name == name)
}
