//! The feature gates that are modelled. A report names any other that the API server's flags set.

const MODELLED: &[&str] = &[
    "AllowInsecureKubeletCertificateSigningRequests",
    "AuthorizeNodeWithSelectors",
    "AuthorizePodWebsocketUpgradeCreatePermission",
    "CRDValidationRatcheting",
    "CSINodeExpandSecret",
    "CSIVolumeFSGroupPolicy",
    "ClusterTrustBundle",
    "ConfigurableFSGroupPolicy",
    "ContainerRestartRules",
    "CustomResourceValidationExpressions",
    "DelegateFSGroupToCSIDriver",
    "DynamicKubeletConfig",
    "DynamicResourceAllocation",
    "EnvFiles",
    "GenericEphemeralVolume",
    "HPAConfigurableTolerance",
    "HPAScaleToZero",
    "HostnameOverride",
    "IdentifyPodOS",
    "ImageVolume",
    "InPlacePodVerticalScaling",
    "JobPodReplacementPolicy",
    "KubeletServiceAccountTokenForCredentialProviders",
    "MatchLabelKeysInPodAffinity",
    "MatchLabelKeysInPodTopologySpreadSelectorMerge",
    "MaxUnavailableStatefulSet",
    "MutablePVNodeAffinity",
    "MutablePodResourcesForSuspendedJobs",
    "OpenShiftPodSecurityAdmission",
    "PodCertificateRequest",
    "PodLevelResources",
    "PodLifecycleSleepActionAllowZero",
    "PreferSameTrafficDistribution",
    "ProcMountType",
    "RecoverVolumeExpansionFailure",
    "RelaxedDNSSearchValidation",
    "RelaxedEnvironmentVariableValidation",
    "RelaxedServiceNameValidation",
    "SELinuxChangePolicy",
    "SELinuxMount",
    "SELinuxMountReadWriteOncePod",
    "ServiceAccountNodeAudienceRestriction",
    "SidecarContainers",
    "StrictIPCIDRValidation",
    "SupplementalGroupsPolicy",
    "TaintTolerationComparisonOperators",
    "UserNamespacesHostNetworkSupport",
    "UserNamespacesSupport",
    "WindowsHostProcessContainers",
];

/// It is `const`, so that a `Feature` whose gate the list lacks does not compile.
pub const fn is_modelled(gate: &str) -> bool {
    let mut index = 0;
    while index < MODELLED.len() && !MODELLED[index].as_bytes().eq_ignore_ascii_case(gate.as_bytes()) {
        index += 1;
    }
    index < MODELLED.len()
}
