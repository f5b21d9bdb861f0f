//! What the kubelet has put into each volume of a pod before a container starts.

use clearance_model::{
    data_source::DataVolume,
    image::{EntryKind, ImageEntry},
    pod::{Container, Pod, TOKEN_PATH},
    volume::VolumeSource,
};
use foldhash::HashMap;

use super::{
    file_system::{FileSystem, new_folder, opaque_file},
    walk::PATH_BYTES,
};
use crate::{
    data::{self, Key, KeyContent},
    start::site::PodOnNode,
};

/// A pod's volumes by name.
pub(in crate::start) struct Volumes<'a>(pub(super) HashMap<&'a str, VolumeFiles>);

pub(super) struct VolumeFiles {
    pub files: FileSystem<'static>,
    /// Whether any user may write to it. The kubelet's own files are always mounted read-only.
    pub writable: Option<bool>,
    /// It is an `emptyDir`, which this many mounts may write to.
    pub writers: Option<usize>,
}

/// `path` from the root, without `.`, `..` and doubled slashes. The root is empty.
pub(in crate::start) fn cleaned(path: &str) -> String {
    let mut clean = String::with_capacity(path.len() + 1);
    for name in path[..path.floor_char_boundary(PATH_BYTES)].split('/') {
        match name {
            "" | "." => {}
            ".." => clean.truncate(clean.rfind('/').unwrap_or(0)),
            _ => clean.extend(["/", name]),
        }
    }
    clean
}

/// Whether admission mounts the account's token into a container.
pub(super) fn gets_token(site: PodOnNode<'_>, container: &Container) -> bool {
    let PodOnNode { view, workload, pod, .. } = site;
    let of_account =
        || view.service_account(workload.namespace(), pod.service_account())?.automount_service_account_token;
    pod.spec.automount_service_account_token.or_else(of_account) != Some(false)
        && !(pod.is_mirror() || (workload.is_pod() && workload.is_stored()))
        && container.volume_mounts.iter().all(|mount| mount.mount_path != TOKEN_PATH)
}

pub(super) fn token_files() -> FileSystem<'static> {
    let mut files = FileSystem::with_root(Some(new_folder(0o777)), false);
    let names = ["/token", "/ca.crt", "/namespace", "/service-ca.crt"];
    files.entries.extend(names.map(|name| (name.into(), opaque_file(0o644))));
    files
}

impl<'a> Volumes<'a> {
    pub fn new(site: PodOnNode<'a>) -> Self {
        let pod: &'a Pod = site.pod;
        let folder = |is_open| FileSystem::with_root(Some(new_folder(0o777)), is_open);
        let all = pod.spec.volumes.iter().enumerate().map(|(index, volume)| {
            let (files, writable) = match (&volume.source, pod.launches.volume(index)) {
                (_, Some(data)) => (written_files(site, data), Some(false)),
                (VolumeSource::Projected(_), None) => (token_files(), Some(false)),
                (VolumeSource::EmptyDir, _) => (folder(false), Some(true)),
                (VolumeSource::Image, _) => (folder(true), Some(false)),
                (VolumeSource::HostPath(host), _) => match host.r#type.as_str() {
                    "" => (FileSystem::with_root(None, true), None),
                    "Directory" | "DirectoryOrCreate" => (folder(true), None),
                    _ => (FileSystem::with_root(Some(opaque_file(0o777)), false), None),
                },
                _ => (folder(true), None),
            };
            let writers = (volume.source == VolumeSource::EmptyDir).then_some(0);
            (volume.name.as_str(), VolumeFiles { files, writable, writers })
        });
        let mut all: HashMap<_, _> = all.collect();
        for template in &site.workload.body.claim_templates {
            all.insert(&template.metadata.name, VolumeFiles { files: folder(true), writable: None, writers: None });
        }
        let mut volumes = Self(all);
        pod.containers().for_each(|(_, container)| volumes.prepare_for(site, container));
        volumes
    }

    /// The kubelet makes a folder for each mount that is written as lying in one of its read-only volumes. It does so
    /// first, so the folder takes the place of a key, even where a file is to be mounted.
    fn prepare_for(&mut self, site: PodOnNode<'_>, container: &Container) {
        let mounts = container.volume_mounts.iter().map(|mount| (cleaned(&mount.mount_path), mount.name.as_str()));
        let token = gets_token(site, container).then(|| (TOKEN_PATH.into(), ""));
        let by_path: HashMap<String, &str> = mounts.chain(token).collect();
        for path in by_path.keys() {
            let outer = path.rmatch_indices('/').find_map(|(at, _)| Some((at, *by_path.get(&path[..at])?)));
            let Some((at, volume)) = outer.and_then(|(at, name)| Some((at, self.0.get_mut(name)?))) else { continue };
            if volume.writable == Some(false) {
                volume.make_mount_point(&path[at..]);
            }
        }
        for mount in container.volume_mounts.iter().filter(|mount| !mount.read_only) {
            self.0
                .get_mut(mount.name.as_str())
                .into_iter()
                .flat_map(|own| &mut own.writers)
                .for_each(|count| *count += 1);
        }
    }
}

impl VolumeFiles {
    fn make_mount_point(&mut self, path: &str) {
        let top = &path[..path[1..].find('/').map_or(path.len(), |at| at + 1)];
        let entries = &mut self.files.entries;
        // The kubelet's own entries have a link at the top, which it now cannot make.
        if entries.get(top).is_some_and(|entry| !entry.empty) {
            let hidden: Vec<_> =
                entries.range(format!("{top}/")..format!("{top}0")).map(|(at, _)| at.clone()).collect();
            hidden.iter().map(String::as_str).chain([top]).for_each(|at| _ = entries.remove(at));
        }
        self.files.make(path, new_folder(0o755), 0o755);
    }
}

/// Each file of a volume, and whether there may be more.
pub(in crate::start) fn files_of(site: PodOnNode<'_>, volume: &DataVolume) -> (Vec<(String, ImageEntry)>, bool) {
    let group = site.pod.spec.security_context.fs_group.and_then(|group| u32::try_from(group).ok());
    let file = |key: Option<&Key>, mode: u16| {
        let (kind, target) = match key.map(|key| &key.content) {
            Some(KeyContent::Plain) => (EntryKind::File, Default::default()),
            Some(KeyContent::Script(line)) => (EntryKind::Script, line.clone()),
            _ => (EntryKind::Special, Default::default()),
        };
        ImageEntry {
            kind,
            target,
            mode: group.map_or(mode, |_| mode | 0o440),
            gid: group.unwrap_or(0),
            ..Default::default()
        }
    };
    let (mut all, mut is_open) = (Vec::new(), false);
    for part in &volume.parts {
        let defined = part
            .source
            .iter()
            .flat_map(|own| data::definitions(site.view, &site.workload.meta, own.kind.name(), &own.name));
        let keys = if let [only] = defined.collect::<Vec<_>>()[..] { Some(only) } else { None };
        let is_whole = keys.is_some_and(|keys| !keys.is_open);
        if part.items.is_empty() && part.source.is_some() {
            let each = keys.into_iter().flat_map(|keys| &keys.all);
            all.extend(each.map(|(name, key)| (cleaned(name), file(Some(key), volume.default_mode))));
            is_open |= !is_whole;
        }
        for item in &part.items {
            let key = keys.and_then(|keys| keys.all.get(&item.key));
            if key.is_none() && part.source.as_ref().is_some_and(|source| source.is_optional) {
                is_open |= !is_whole;
            } else {
                let mode = if part.is_credential { 0o644 } else { item.mode.unwrap_or(volume.default_mode) };
                all.push((cleaned(&item.path), file(key, mode)));
            }
        }
    }
    (all, is_open)
}

fn written_files(site: PodOnNode<'_>, volume: &DataVolume) -> FileSystem<'static> {
    let (all, is_open) = files_of(site, volume);
    let mut files = FileSystem::with_root(Some(new_folder(0o777)), is_open);
    (files.is_all_data, files.has_secret) = (volume.modes().all(|mode| mode & 0o111 == 0), volume.has_secret());
    for (path, entry) in all.into_iter().filter(|(path, _)| !path.is_empty()) {
        files.make(&path, entry, 0o755);
    }
    files.entries.values_mut().for_each(|entry| entry.empty = false);
    files
}
