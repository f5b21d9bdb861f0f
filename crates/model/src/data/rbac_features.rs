//! What releases changed in the worth of a permission.

use super::feature::Feature;
use crate::version::OpenShiftVersion;

/// An `exec` over a WebSocket takes `create`, where it took only `get`.
pub const EXEC_TAKES_CREATE: Feature = Feature::since(35).gated("AuthorizePodWebsocketUpgradeCreatePermission");
/// No Secret with a token is made for each account: in Kubernetes, and in OpenShift.
pub const NO_TOKEN_SECRETS: (Feature, OpenShiftVersion) = (Feature::since(24), OpenShiftVersion(16));
