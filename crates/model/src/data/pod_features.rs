//! What the API server does to a new pod differently from release to release.

use super::feature::Feature;

/// A seccomp annotation is copied into its field.
pub const SECCOMP_TO_FIELD: Feature = Feature::since(19).until(26);
/// A seccomp field is copied into its annotation.
pub const SECCOMP_TO_ANNOTATION: Feature = Feature::since(19).until(24);
/// `appArmorProfile` exists, and an annotation is copied into it.
pub const APPARMOR_FIELD: Feature = Feature::since(30);
/// `appArmorProfile` is copied into its annotation.
pub const APPARMOR_TO_ANNOTATION: Feature = Feature::since(30).until(33);

/// The service account's token comes in a projected volume, and not in a Secret.
pub const PROJECTED_TOKEN: Feature = Feature::since(21);
/// The safe sysctls that the first PodSecurityPolicy plugins refused.
pub const LATER_SAFE_TO_PSP: [(&str, Feature); 2] =
    [("net.ipv4.ping_group_range", Feature::since(18)), ("net.ipv4.ip_unprivileged_port_start", Feature::since(22))];

/// `os` is kept.
pub const POD_OS: Feature = Feature::since(24).gated("IdentifyPodOS");
/// It is dropped, and so limits no other field.
pub const WITHOUT_POD_OS: Feature = Feature::since(0).until(23);
/// `hostUsers` is kept.
pub const USER_NAMESPACES: Feature = Feature::since(33).gated("UserNamespacesSupport");
/// `procMount` is kept.
pub const PROC_MOUNT: Feature = Feature::since(33).gated("ProcMountType");
/// `supplementalGroupsPolicy` is kept.
pub const GROUPS_POLICY: Feature = Feature::since(33).gated("SupplementalGroupsPolicy");

/// `windowsOptions.hostProcess` may be set.
pub const HOST_PROCESS: Feature = Feature::since(23).gated("WindowsHostProcessContainers");
/// A sysctl's name may have slashes in place of dots.
pub const SYSCTL_SLASHES: Feature = Feature::since(25);
/// A sysctl may not belong to a namespace that the pod shares with its node.
pub const OWN_SYSCTLS_ONLY: Feature = Feature::since(29);
/// `procMount: Unmasked` needs a user namespace.
pub const UNMASKED_IN_USER_NAMESPACE: Feature = Feature::since(30);
/// A pod in a user namespace may have no block device.
pub const NO_DEVICES_IN_USER_NAMESPACE: Feature = Feature::since(34);
/// A pod in a user namespace may be on its node's network. No release has this by default.
pub const HOST_NETWORK_IN_USER_NAMESPACE: Feature = Feature::since(u32::MAX).gated("UserNamespacesHostNetworkSupport");

/// An init container may keep running, with `restartPolicy: Always`.
pub const SIDECARS: Feature = Feature::since(29).gated("SidecarContainers");
/// Any container may have a `restartPolicy` of its own. 1.34 drops it by default.
pub const CONTAINER_RESTART: Feature = Feature::since(34);
/// A pod's own `resources` are kept.
pub const POD_RESOURCES: Feature = Feature::since(34).gated("PodLevelResources");
/// The name of a variable may hold any printable ASCII character but `=`.
pub const FREE_VARIABLE_NAMES: Feature = Feature::since(32).gated("RelaxedEnvironmentVariableValidation");
/// `enforce-mountable-secrets` covers `envFrom`.
pub const LIMITED_ENV_FROM: Feature = Feature::since(27);
/// A toleration may compare numbers. No release has this by default.
pub const COMPARING_TOLERATIONS: Feature = Feature::since(u32::MAX).gated("TaintTolerationComparisonOperators");
/// The `matchLabelKeys` of an affinity are merged into its selector.
pub const AFFINITY_LABEL_KEYS: Feature = Feature::since(31).gated("MatchLabelKeysInPodAffinity");
/// So are those of a topology spread constraint.
pub const SPREAD_LABEL_KEYS: Feature = Feature::since(34).gated("MatchLabelKeysInPodTopologySpreadSelectorMerge");
