//! What a process that has started cannot reach: mounted keys, and the folders that it is given.

use clearance_model::{
    Text,
    capability::CapabilitySet,
    image::{EntryKind, ImageEntry, Program},
};
use itertools::Itertools;

use super::{
    ContainerStart,
    identity::{Credentials, EXECUTE, READ},
    problem::StartProblem,
    tree::{self, Lookup, Tree},
};

/// The first file of each mount whose mode keeps the user out. The kubelet's files are root's.
pub(super) fn unreadable_keys(start: &ContainerStart<'_>) -> Vec<StartProblem> {
    let (pod, context) = (start.site.pod, &start.site.pod.spec.security_context);

    let non_root = start.container.security_context.run_as_non_root.or(context.run_as_non_root) == Some(true);
    let Some(uid) = start.uid.or(non_root.then_some(i64::MAX)).filter(|uid| *uid != 0 && context.fs_group.is_none())
    else {
        return Vec::new();
    };
    let private = pod.launches.volumes.iter().filter(|volume| volume.is_private());
    let by_name = || private.filter_map(|one| Some((pod.spec.volumes.get(one.index)?.name.as_str(), one))).collect();
    let private = start.of_pod.private_volumes.get_or_init(by_name);
    // Without the image, a user that has no `runAsGroup` may be in root's group.
    let guessed = || context.supplemental_groups.iter().copied().chain([start.gid.unwrap_or(0)]).collect();
    let groups = start.groups.clone().unwrap_or_else(guessed);
    let reader = Credentials { uid, groups: &groups, capabilities: start.capabilities.unwrap_or(CapabilitySet::NONE) };
    let problems = start.container.volume_mounts.iter().enumerate().filter_map(|(index, mount)| {
        let volume = private.get(mount.name.as_str()).filter(|_| mount.sub_path_expr.is_empty())?;
        let ((mut files, is_open), part) = (tree::files_of(start.site, volume), tree::cleaned(&mount.sub_path));
        if is_open && volume.parts.iter().any(|part| part.items.is_empty()) {
            files.push((
                part.clone(),
                ImageEntry { kind: EntryKind::File, mode: volume.default_mode, ..Default::default() },
            ));
        }
        files.iter().filter(|(_, entry)| !reader.may(READ, entry)).find_map(|(path, entry)| {
            let below = path.strip_prefix(&part).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            let path = format!("{}{below}", mount.mount_path.trim_end_matches('/')).into();
            Some(StartProblem::UnreadableKey { path, mode: entry.mode, mount: index, volume: volume.index })
        })
    });
    problems.collect()
}

/// The working directory and the mounts that lie behind a folder which the process may not enter.
pub(super) fn closed_folders(
    start: &ContainerStart<'_>,
    tree: &Tree<'_>,
    program: &Program,
    process: Credentials<'_>,
) -> Vec<StartProblem> {
    let mounts =
        start.container.volume_mounts.iter().enumerate().map(|(index, mount)| (Some(index), &mount.mount_path));
    let closed = mounts.chain([(None, &program.working_dir)]).filter_map(|(mount, path)| {
        let walk = tree.walk(path);
        let is_closed =
            matches!(walk.end, Lookup::Found(entry) if entry.kind == EntryKind::Folder && !process.may(EXECUTE, entry));
        let by = process.barrier(&walk.steps).or(is_closed.then_some(walk.path.as_str()))?;
        Some((Text::from(by), path.clone(), mount))
    });
    closed
        .unique_by(|(by, ..)| by.clone())
        .map(|(by, path, mount)| StartProblem::ClosedFolder { path, by, mount })
        .collect()
}
