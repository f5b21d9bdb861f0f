//! Reads `appArmorProfile` and its annotations. Allows the runtime's default and local profiles.

use clearance_model::{
    cause::{Cause, risk},
    pod::{APPARMOR_CONTAINER_PREFIX, Pod},
    route,
    version::KubeVersion,
    wording::{plural, quoted},
};

use super::settings;
use crate::pod_security::violation::{Offences, Violation};

pub(super) fn profiles(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let mut found = Offences::default();
    for (holder, profile) in settings(pod, |own| own.app_armor_profile.as_ref(), |own| own.app_armor_profile.as_ref()) {
        if !profile.confines() {
            found.add_value(
                holder,
                &profile.r#type,
                Cause::remove(holder.context("appArmorProfile"), risk::CONFINEMENT),
            );
        }
    }
    let mut annotations = Vec::new();
    for (key, value) in pod.annotations.iter().filter(|(key, _)| key.starts_with(APPARMOR_CONTAINER_PREFIX)) {
        if !(value.is_empty() || value == "runtime/default" || value.starts_with("localhost/")) {
            annotations.push(format!("{key}={value:?}"));
            found.causes.push(Cause::remove(route!["metadata", "annotations", key], risk::CONFINEMENT));
        }
    }
    annotations.sort();
    let reason =
        plural(found.values.len() + annotations.len(), "forbidden AppArmor profile", "forbidden AppArmor profiles");
    found.violation(reason, |found| {
        let mut setters = vec![found.who()];
        setters
            .extend((!annotations.is_empty()).then(|| plural(annotations.len(), "annotation", "annotations").into()));
        setters.retain(|setter| !setter.is_empty());
        format!(
            "{} must not set AppArmor profile type to {}",
            setters.join(" and "),
            quoted(found.values.iter().chain(&annotations))
        )
    })
}
