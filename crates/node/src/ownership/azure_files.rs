//! Azure Files takes the group from the kubelet. An NFS share has no mount option for it, so the driver walks that.

use clearance_cluster::View;
use clearance_model::{data::drivers::AZURE_FILES, fields::Fields};
use serde_json::Value;

use super::{Ownership, PodVolume, Storage};

/// What the driver does, if `volume` is such a share.
pub(super) fn own_walk(view: View<'_>, volume: &PodVolume<'_>) -> Option<Ownership> {
    let (Storage::Csi(csi), Some(binding)) = (volume.storage, volume.binding.as_deref()) else { return None };
    if csi.driver.name != AZURE_FILES {
        return None;
    }
    let bound = binding.volume.and_then(|bound| view.original(bound.origin));
    let attributes = bound.as_ref().and_then(|bound| bound.follow(&["spec", "csi", "volumeAttributes"]));
    let attributes =
        attributes.into_iter().flat_map(Fields::fields).filter_map(|(key, value)| Some((key, Value::as_str(value)?)));
    let parameters = binding.class.filter(|_| bound.is_none()).into_iter().flat_map(|class| class.parameters.iter());
    let settings: Vec<_> = attributes.chain(parameters).collect();
    let setting = |name: &str| settings.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| *value);
    (setting("protocol") == Some("nfs")).then(|| match setting("fsGroupChangePolicy") {
        Some("None") => Ownership::None,
        Some("Always") => Ownership::Recursive,
        _ => Ownership::OnRootMismatch,
    })
}
