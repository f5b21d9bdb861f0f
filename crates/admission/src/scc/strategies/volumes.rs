//! Volume types, and the paths and drivers within a type.

use clearance_model::{
    Text,
    cause::{Cause, risk},
    data::pod_features::PROJECTED_TOKEN,
    route,
    route::Route,
    security_policy::{HostPathPrefix, PolicyKind, SecurityPolicy},
    volume::{Projection, VolumeSource},
};

use super::{Objections, Trial};

pub(super) fn validate(trial: &Trial<'_>, objections: &mut Objections) {
    let policy = trial.policy;
    for (index, volume) in trial.pod.spec.volumes.iter().enumerate() {
        let (key, name) = (volume.source.key(), policy.policy_kind.volume_name(volume.source.key()));
        let route = || route!["spec", "volumes", index, key];
        let mut refuse_driver = |allowed: &[Text], driver: &Text, kind: &str| {
            if !allowed.is_empty() && !allowed.contains(driver) {
                objections.add(
                    Cause::needed(route().to("driver")),
                    format!("Invalid value: {driver:?}: {kind} driver is not allowed to be used"),
                );
            }
        };
        match &volume.source {
            // A token used to be a Secret, so policies that allow those allow it still.
            VolumeSource::Projected(sources)
                if policy.allows_volume("secret") && sources.iter().all(|source| is_token(source, policy)) => {}
            _ if !policy.allows_volume(key) => objections.add(
                Cause::needed(route()),
                format!("Invalid value: {name:?}: {name} volumes are not allowed to be used"),
            ),
            VolumeSource::Plugin("flexVolume", flex) => refuse_driver(&policy.flex_drivers, &flex.driver, "Flexvolume"),
            VolumeSource::Csi(csi) => refuse_driver(&policy.csi_drivers, &csi.driver, "Inline CSI"),
            VolumeSource::HostPath(host) if !policy.host_paths.is_empty() => {
                host_path(trial, &volume.name, &host.path, route(), objections)
            }
            _ => {}
        }
    }
    if trial.submitted.gets_claims && !policy.allows_volume("persistentVolumeClaim") {
        let reason = "persistentVolumeClaim volumes are not allowed to be used, and each claim template makes one";
        objections.add(Cause::needed(route!["spec", "volumes"]), reason);
    }
    let token = if PROJECTED_TOKEN.is_default_in(trial.submitted.server) { "projected" } else { "secret" };
    if trial.submitted.gets_token_volume && !policy.allows_volume(token) && !policy.allows_volume("secret") {
        let cause = Cause::set(route!["spec", "automountServiceAccountToken"], false, risk::NO_TOKEN);
        objections
            .add(cause, format!("{token} volumes are not allowed to be used, and the service account's token is one"));
    }
}

fn is_token(source: &Projection, policy: &SecurityPolicy) -> bool {
    if policy.policy_kind == PolicyKind::Scc { source.is_token_to_scc } else { source.is_token_to_psp }
}

fn host_path(trial: &Trial<'_>, volume: &str, path: &str, route: Route, objections: &mut Objections) {
    let covers = |allowed: &&HostPathPrefix| {
        let prefix = allowed.path_prefix.strip_suffix('/').unwrap_or(&allowed.path_prefix);
        path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    match trial.policy.host_paths.iter().filter(covers).map(|allowed| allowed.read_only).min() {
        None => objections.add(
            Cause::needed(route.to("path")),
            format!("Invalid value: {path:?}: is not allowed to be used under any pathPrefix"),
        ),
        Some(false) => {}
        Some(true) => {
            for (slot, container) in trial.pod.containers() {
                for (index, _) in container
                    .volume_mounts
                    .iter()
                    .enumerate()
                    .filter(|(_, mount)| mount.name == volume && !mount.read_only)
                {
                    let cause =
                        Cause::set(slot.route().to("volumeMounts").to(index).to("readOnly"), true, risk::READ_ONLY);
                    objections.add(cause, "Invalid value: false: must be read-only");
                }
            }
        }
    }
}
