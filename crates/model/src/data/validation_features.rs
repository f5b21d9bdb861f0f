//! The rules of the API server's validation that only some releases have, outside a pod's security settings.

use super::feature::Feature;

/// The values in a label selector must be valid labels.
pub const SELECTOR_VALUES: Feature = Feature::since(26);
/// So must those of a required node affinity.
pub const NODE_SELECTOR_VALUES: Feature = Feature::since(33);
/// The selector of a topology spread constraint is validated.
pub const SPREAD_SELECTOR: Feature = Feature::since(27);
/// An address may have no leading zero, and a network no bits after its prefix.
pub const STRICT_ADDRESSES: Feature = Feature::since(36).gated("StrictIPCIDRValidation");
/// A Service's name may start with a digit.
pub const FREE_SERVICE_NAMES: Feature = Feature::since(36).gated("RelaxedServiceNameValidation");
pub const SAME_ZONE_OR_NODE: Feature = Feature::since(34).gated("PreferSameTrafficDistribution");
/// A search domain may have underscores, or be a dot.
pub const FREE_SEARCH_DOMAINS: Feature = Feature::since(33).gated("RelaxedDNSSearchValidation");
pub const ZERO_SLEEP: Feature = Feature::since(33).gated("PodLifecycleSleepActionAllowZero");
/// A projected token's path must stay inside its volume.
pub const LOCAL_TOKEN_PATH: Feature = Feature::since(31);
/// A StatefulSet's name must be a label, with no dot.
pub const STATEFUL_SET_NAME: Feature = Feature::since(27);
/// Its `serviceName` must be one too.
pub const STATEFUL_SET_SERVICE: Feature = Feature::since(33);
/// Its templates are validated when it is stored, and not only in its pods and claims.
pub const STATEFUL_SET_TEMPLATES: Feature = Feature::since(34);
/// Its `revisionHistoryLimit` can change.
pub const STATEFUL_SET_HISTORY: Feature = Feature::since(31);
pub const STATEFUL_SET_MAX_UNAVAILABLE: Feature = Feature::since(u32::MAX).gated("MaxUnavailableStatefulSet");
/// An autoscaler's target must name its API group.
pub const AUTOSCALER_API_VERSION: Feature = Feature::since(34);
pub const SCALE_TO_ZERO: Feature = Feature::since(u32::MAX).gated("HPAScaleToZero");
pub const AUTOSCALER_TOLERANCE: Feature = Feature::since(35).gated("HPAConfigurableTolerance");
/// A schedule may not name its time zone.
pub const NO_ZONE_IN_SCHEDULE: Feature = Feature::since(29);
pub const JOB_REPLACEMENT_POLICY: Feature = Feature::since(29).gated("JobPodReplacementPolicy");
/// An Indexed Job's `completions` can change.
pub const ELASTIC_JOBS: Feature = Feature::since(27);
/// The resources of a suspended Job's containers can change, and its place even after it has run.
pub const MUTABLE_SUSPENDED_JOBS: Feature = Feature::since(36).gated("MutablePodResourcesForSuspendedJobs");
/// An Ingress may name its class both in a field and in an annotation, if the two agree.
pub const INGRESS_CLASS_TWICE: Feature = Feature::since(28);
/// A claim's request can go down again, as long as it stays above the capacity.
pub const SMALLER_CLAIMS: Feature = Feature::since(32).gated("RecoverVolumeExpansionFailure");
/// A CSIDriver's `fsGroupPolicy` and `podInfoOnMount` can change.
pub const MUTABLE_DRIVERS: Feature = Feature::since(29);
pub const MUTABLE_VOLUME_AFFINITY: Feature = Feature::since(u32::MAX).gated("MutablePVNodeAffinity");
pub const HOSTNAME_OVERRIDE: Feature = Feature::since(35).gated("HostnameOverride");
pub const RESTART_RULES: Feature = Feature::since(35).gated("ContainerRestartRules");
pub const IN_PLACE_RESIZE: Feature = Feature::since(33).gated("InPlacePodVerticalScaling");
pub const ENV_FILES: Feature = Feature::since(35).gated("EnvFiles");
pub const IMAGE_VOLUMES: Feature = Feature::since(35).gated("ImageVolume");
pub const RESOURCE_CLAIMS: Feature = Feature::since(34).gated("DynamicResourceAllocation");
/// An update of a custom resource may keep an invalid value that it does not change.
pub const RATCHETING: Feature = Feature::since(30).gated("CRDValidationRatcheting");
/// The rules of `x-kubernetes-validations` run.
pub const SCHEMA_RULES: Feature = Feature::since(25).gated("CustomResourceValidationExpressions");

/// A custom resource's integer must fit its `format`.
pub const INTEGER_FORMATS: Feature = Feature::since(36);
