//! The folders that a program is likely to write to, and whether it can.

use clearance_cluster::Runtime;
use clearance_model::{
    Text,
    capability::CapabilitySet,
    image::{End, EntryKind, Image, ImageEntry, Program},
};
use itertools::Itertools;

use super::{
    ContainerStart,
    execution::Process,
    folder::Folder,
    identity::{Credentials, EXECUTE, WRITE},
    mounts::Mounts,
};

pub(super) fn all(
    start: &ContainerStart<'_>,
    image: &Image,
    program: &Program,
    mounts: &Mounts,
    process: Option<Process>,
) -> Option<Vec<Folder>> {
    let (files, runtime) = (image.files.as_ref()?, start.site.runtime);
    let (uid, capabilities) =
        process.or(start.uid.map(|uid| (uid, start.capabilities.unwrap_or(CapabilitySet::NONE))))?;
    let writer = Credentials { uid, groups: start.groups.as_ref()?, capabilities };
    let has_read_only_root = start.container.security_context.read_only_root_filesystem == Some(true);
    let volumes = image.volumes.iter().map(|path| files.walk(path).path).collect_vec();
    let image_uid = image.uid();
    let folder = |path: &Text| {
        let walk = files.walk(path);
        let is_volume = volumes.contains(&walk.path);
        // containerd mounts a copy of each `VOLUME`. CRI-O leaves it in the root, and gives a new one to the user.
        let is_copied = runtime != Runtime::CriO && volumes.iter().any(|volume| is_within(&walk.path, volume));
        let owner = if is_volume && runtime == Runtime::CriO { uid.try_into().unwrap_or_default() } else { 0 };
        let made = ImageEntry { uid: owner, empty: true, ..ImageEntry::IMPLIED_FOLDER };
        let entry = match walk.end {
            End::Found(entry) => Some(entry).filter(|entry| entry.kind == EntryKind::Folder),
            End::Absent(_) => Some(&made),
            End::Unknown => None,
        };
        let (cover, is_read_only) = (mounts.covering(&walk), has_read_only_root && !is_copied);
        let writable = match cover {
            Some((at, cover)) => {
                let above = walk.steps.iter().take_while(|(path, _)| !is_within(path, at)).count();
                if writer.barrier(&walk.steps[..above]).is_some() { Some(false) } else { cover.writable }
            }
            None if is_read_only => Some(false),
            None => entry.map(|entry| writer.barrier(&walk.steps).is_none() && writer.may(WRITE | EXECUTE, entry)),
        };
        let is_own =
            entry.is_some_and(|entry| entry.uid != 0 && [Some(uid), image_uid].contains(&Some(entry.uid.into())));
        let (is_meant, is_empty) = (cover.is_none() && (is_volume || is_own), entry.is_some_and(|entry| entry.empty));
        Folder { path: path.clone(), writable, is_meant, is_empty, is_read_only }
    };
    let paths = [&program.working_dir].into_iter().chain(&image.volumes).chain(&files.owned);
    Some(paths.unique().map(folder).collect())
}

fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
