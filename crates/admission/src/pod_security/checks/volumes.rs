//! Reads each volume's type. `baseline` refuses `hostPath`; `restricted` allows only the pod's own data and claims.

use clearance_model::{cause::Cause, pod::Pod, route, version::KubeVersion, volume::VolumeSource, wording::plural};

use crate::pod_security::violation::{ContextOwner, Offences, Violation, named};

pub(super) fn host_paths(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let (names, found) = matching(pod, |source| matches!(source, VolumeSource::HostPath(_)));
    found.violation("hostPath volumes", |_| named(names, "volume", "volumes"))
}

pub(super) fn restricted(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let (names, found) = matching(pod, |source| matches!(source, VolumeSource::HostPath(_) | VolumeSource::Plugin(..)));
    found.violation("restricted volume types", |found| {
        let (verb, types) = (
            plural(names.len(), "uses", "use"),
            named(&found.values, "restricted volume type", "restricted volume types"),
        );
        format!("{} {verb} {types}", named(names, "volume", "volumes"))
    })
}

fn matching(pod: &Pod, is_refused: fn(&VolumeSource) -> bool) -> (Vec<&str>, Offences<'_>) {
    let (mut names, mut found) = (Vec::new(), Offences::default());
    for (index, volume) in pod.spec.volumes.iter().enumerate().filter(|(_, volume)| is_refused(&volume.source)) {
        let key = volume.source.key();
        names.push(volume.name.as_str());
        found.add_value(ContextOwner::Pod, key, Cause::needed(route!["spec", "volumes", index, key]));
    }
    (names, found)
}
