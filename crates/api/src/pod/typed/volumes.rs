//! Volumes, and the mounts and devices that refer to them.

use clearance_cluster::Cluster;
use clearance_model::{
    data::pod_features::NO_DEVICES_IN_USER_NAMESPACE,
    pod::{Container, ContainerSlot, Pod},
    route,
    route::Route,
    volume::VolumeSource,
    workload::Workload,
};
use foldhash::HashSet;

use super::Problems;

pub(crate) const HOST_PATH_TYPES: [&str; 8] =
    ["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];

pub(super) fn validate(cluster: &Cluster, workload: &Workload, pod: &Pod, problems: &mut Problems) {
    let mut names = HashSet::default();
    for (index, volume) in pod.spec.volumes.iter().enumerate() {
        problems.name(&volume.name, &mut names, || route!["spec", "volumes", index, "name"]);
        source(&volume.source, |field| route!["spec", "volumes", index, volume.source.key(), field], problems);
    }
    let claimed = || workload.claim_templates.iter().map(|claim| claim.metadata.name.as_str());
    names.extend(claimed());
    for (slot, container) in pod.containers() {
        mounts(slot, container, &names, problems);
        if container.volume_devices.is_empty() {
            continue;
        }
        let claims = pod
            .spec
            .volumes
            .iter()
            .filter(|one| matches!(one.source, VolumeSource::Claim(_) | VolumeSource::Ephemeral(_)));
        let claims: HashSet<_> = claims.map(|volume| volume.name.as_str()).chain(claimed()).collect();
        let mounted: HashSet<_> = container.volume_mounts.iter().map(|mount| mount.name.as_str()).collect();
        for (index, device) in container.volume_devices.iter().enumerate() {
            let (name, route) = (device.name.as_str(), slot.route().to("volumeDevices").to(index).to("name"));
            if !names.contains(name) {
                problems.add(route, format!("Not found: {name:?}"));
            } else if !claims.contains(name) {
                let why = "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode";
                problems.invalid(route, name, why);
            } else if mounted.contains(name) {
                problems.invalid(route, name, "must not already exist in volumeMounts");
            }
        }
        if pod.has_user_namespace() && cluster.has(NO_DEVICES_IN_USER_NAMESPACE) {
            problems.add(slot.route().to("volumeDevices"), "Forbidden: when `hostUsers` is false");
        }
    }
}

fn source(source: &VolumeSource, route: impl Fn(&str) -> Route, problems: &mut Problems) {
    match source {
        VolumeSource::HostPath(host) => {
            problems.required(&host.path, || route("path"));
            problems.no_backsteps(&host.path, || route("path"));
            problems.one_of(Some(&host.r#type), &HOST_PATH_TYPES, || route("type"));
        }
        VolumeSource::Secret(name) => problems.required(name, || route("secretName")),
        VolumeSource::ConfigMap(name) => problems.required(name, || route("name")),
        VolumeSource::Claim(claim) => problems.required(&claim.claim_name, || route("claimName")),
        VolumeSource::Csi(csi) => problems.required(&csi.driver, || route("driver")),
        _ => {}
    }
}

fn mounts(slot: ContainerSlot, container: &Container, volumes: &HashSet<&str>, problems: &mut Problems) {
    let mut paths = HashSet::default();
    for (index, mount) in container.volume_mounts.iter().enumerate() {
        let route = |field| slot.route().to("volumeMounts").to(index).to(field);
        if !volumes.contains(mount.name.as_str()) {
            problems.add(route("name"), format!("Not found: {:?}", mount.name));
        }
        problems.required(&mount.mount_path, || route("mountPath"));
        if !paths.insert(&mount.mount_path) {
            problems.invalid(route("mountPath"), &mount.mount_path, "must be unique");
        }
        problems.descending(&mount.sub_path, || route("subPath"));
        problems.descending(&mount.sub_path_expr, || route("subPathExpr"));
        if !mount.sub_path.is_empty() && !mount.sub_path_expr.is_empty() {
            problems.invalid(
                route("subPathExpr"),
                &mount.sub_path_expr,
                "subPathExpr and subPath are mutually exclusive",
            );
        }
        let propagation = Some(mount.mount_propagation.as_str()).filter(|mode| !mode.is_empty());
        problems.one_of(propagation, &["Bidirectional", "HostToContainer", "None"], || route("mountPropagation"));
        if propagation == Some("Bidirectional") && !container.security_context.is_privileged() {
            let reason = "Forbidden: Bidirectional mount propagation is available only to privileged containers";
            problems.add(route("mountPropagation"), reason);
        }
    }
}
