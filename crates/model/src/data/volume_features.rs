//! What the kubelet does to a volume's group and label from release to release.

use super::feature::Feature;

/// A pod's `fsGroupChangePolicy` counts.
pub const CHANGE_POLICY: Feature = Feature::since(20).gated("ConfigurableFSGroupPolicy");
/// A CSIDriver's `fsGroupPolicy` counts.
pub const DRIVER_POLICY: Feature = Feature::since(20).gated("CSIVolumeFSGroupPolicy");
/// A driver with `VOLUME_MOUNT_GROUP` gets the group in place of the walk.
pub const MOUNT_GROUP: Feature = Feature::since(23).gated("DelegateFSGroupToCSIDriver");
/// The default `fsGroupPolicy` covers inline CSI volumes.
pub const WALKS_INLINE: Feature = Feature::since(24);
/// The default `fsGroupPolicy` covers ReadWriteOncePod volumes.
pub const WALKS_ONE_POD: Feature = Feature::since(32);

/// A ReadWriteOncePod volume is labelled by a mount option.
pub const LABEL_OPTION_FOR_ONE_POD: Feature = Feature::since(28).gated("SELinuxMountReadWriteOncePod");
/// A pod's `seLinuxChangePolicy` counts.
pub const LABEL_CHANGE_POLICY: Feature = Feature::since(33).gated("SELinuxChangePolicy");
/// Every claim is labelled by a mount option.
pub const LABEL_OPTION_FOR_ALL: Feature = Feature::since(37).gated("SELinuxMount");
