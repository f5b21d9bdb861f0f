//! A container's file tree, built mount by mount as the kubelet and the runtime build it.

mod file_system;
mod volumes;
mod walk;

use clearance_cluster::Runtime;
use clearance_model::{
    image::{EntryKind, Image, ImageEntry, NETWORK_FILES},
    pod::{Container, TOKEN_PATH},
    variables::Expanded,
    volume::VolumeSource,
};
pub(super) use file_system::Lookup;
use foldhash::HashMap;
pub(super) use volumes::{Volumes, cleaned, files_of};
pub(super) use walk::{Tree, Walk};

use self::{
    file_system::{FileSystem, new_folder, opaque_file},
    volumes::VolumeFiles,
    walk::Mounted,
};
use super::{
    problem::{Halt, MountFault, MountPurpose, StartFailure},
    site::PodOnNode,
};

/// The only files in `/proc` that runc lets a mount cover.
const IN_PROC: [&str; 11] = [
    "cpuinfo",
    "diskstats",
    "loadavg",
    "meminfo",
    "net/dev",
    "slabinfo",
    "stat",
    "swaps",
    "sys/crypto/fips_enabled",
    "sys/kernel/ns_last_pid",
    "uptime",
];
/// All that is at the top of `/sys`.
const IN_SYS: [&str; 11] =
    ["block", "bus", "class", "dev", "devices", "firmware", "fs", "hypervisor", "kernel", "module", "power"];
/// The positions of the runtime's own file systems in a tree.
const PROC: usize = 1;
const SYS: usize = 2;

/// Whether the manifest alone may decide that a tree cannot be built or used. It spares most pods the work.
pub(super) fn may_fail_without_image(site: PodOnNode<'_>, container: &Container) -> bool {
    let (mounts, launch) = (&container.volume_mounts, site.pod.launches.of(&container.name));
    let own =
        [launch.termination_path(), &launch.working_dir, container.command.first().map_or("", |word| word), TOKEN_PATH];
    let paths = || mounts.iter().map(|mount| mount.mount_path.as_str()).chain(own).chain(NETWORK_FILES).enumerate();
    let is_within = |path: &str, folder: &str| {
        path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let is_closed = |name: &str| {
        let volume = site.pod.spec.volumes.iter().find(|volume| volume.name == name);
        volume.is_some_and(|volume| {
            !matches!(volume.source, VolumeSource::Claim(_)) && !name.starts_with("kube-api-access")
        })
    };
    mounts.len() > 16
        || (!mounts.is_empty() && site.pod.spec.volumes.len() > 64)
        || mounts.iter().enumerate().any(|(index, mount)| {
            let folder = mount.mount_path.trim_end_matches('/');
            is_within(folder, "/proc")
                || folder == "/dev"
                || !mount.sub_path_expr.is_empty()
                || (paths().any(|(other, path)| other != index && is_within(path, folder)) && is_closed(&mount.name))
        })
}

pub(super) struct TreeBuilder<'b, 'a> {
    pub tree: Tree<'a>,
    /// What is taken for granted about the volumes that something else fills.
    pub assumptions: Vec<String>,
    /// What such a volume must hold, and is unlikely to.
    pub risk: Option<String>,
    site: PodOnNode<'a>,
    container: &'b Container,
}

impl<'b, 'a> TreeBuilder<'b, 'a> {
    pub fn new(site: PodOnNode<'a>, container: &'b Container, image: Option<&'a Image>) -> Self {
        let files = image.and_then(|image| image.files.as_ref());
        let mut tree = Tree::new(FileSystem { image: files, ..FileSystem::with_root(None, true) });
        for (path, is_of_kernel) in [("/proc", true), ("/sys", true), ("/dev", false)] {
            let system = tree.add(FileSystem { is_of_kernel, ..FileSystem::with_root(Some(new_folder(0o755)), true) });
            if path == "/dev" {
                let devices = ["/full", "/null", "/random", "/tty", "/urandom", "/zero"];
                tree.systems[system].entries.extend(devices.map(|name| (name.into(), opaque_file(0o666))));
            }
            tree.attach(path.into(), Mounted { system, ..Mounted::default() });
        }
        Self { tree, assumptions: Vec::new(), risk: None, site, container }
    }

    /// Makes every mount, from the shortest path, and then the working directory.
    pub fn build(&mut self, volumes: &Volumes<'_>, image: Option<&Image>, working_dir: &str) -> Result<(), Halt> {
        let mut own = self.volume_mounts(volumes)?;
        if volumes::gets_token(self.site, self.container) {
            let system = self.tree.add(volumes::token_files());
            own.push((
                TOKEN_PATH.into(),
                MountPurpose::Token,
                Mounted { system, is_read_only: true, ..Mounted::default() },
            ));
        }
        let system = self.tree.add(FileSystem::with_root(Some(opaque_file(0o666)), false));
        let file = Mounted { system, ..Mounted::default() };
        let mut all = Vec::from(NETWORK_FILES.map(|path| (path.into(), MountPurpose::NetworkFile, file.clone())));
        let system = self.tree.add(FileSystem::with_root(Some(new_folder(0o777)), false));
        all.push(("/dev/shm".into(), MountPurpose::NetworkFile, Mounted { system, ..Mounted::default() }));
        // CRI-O leaves each `VOLUME` in the root.
        for path in image.filter(|_| self.site.runtime != Runtime::CriO).iter().flat_map(|image| &image.volumes) {
            all.push((cleaned(path), MountPurpose::ImageVolume, self.copy_of(path)));
        }
        let replaced: foldhash::HashSet<_> = own.iter().map(|(path, ..)| path.clone()).collect();
        all.retain(|(path, ..)| !replaced.contains(path));
        all.append(&mut own);
        let termination_path = self.site.pod.launches.of(&self.container.name).termination_path();
        all.push((cleaned(termination_path), MountPurpose::TerminationMessage, file));
        all.sort_by_key(|(path, ..)| path.matches('/').count());
        all.into_iter().try_for_each(|(path, purpose, mounted)| self.mount(&path, purpose, mounted))?;
        let null = self.tree.walk("/dev/null");
        if let (Lookup::Absent, Some(index), false) =
            (null.end, null.mount.index, self.container.security_context.is_privileged())
        {
            return StartFailure::Mount {
                purpose: MountPurpose::Volume(index),
                path: "/dev".into(),
                fault: MountFault::HidesDevices,
            }
            .stop();
        }
        self.prepare(working_dir, MountPurpose::WorkingDirectory, Some(true)).map(drop)
    }

    /// containerd copies what the image has at a `VOLUME` into a folder of its own.
    fn copy_of(&mut self, path: &str) -> Mounted {
        let (walk, mut copy) =
            (self.tree.walk(path), FileSystem { image: self.tree.systems[0].image, ..FileSystem::default() });
        if !matches!(walk.end, Lookup::Found(entry) if entry.kind == EntryKind::Folder)
            && !matches!(walk.end, Lookup::Unknown)
        {
            copy.entries.insert(walk.path.clone(), new_folder(0o755));
        }
        let root = walk.path;
        Mounted { system: self.tree.add(copy), root, ..Mounted::default() }
    }

    fn volume_mounts(&mut self, volumes: &Volumes<'_>) -> Result<Vec<(String, MountPurpose, Mounted)>, Halt> {
        let (mounts, launch) = (&self.container.volume_mounts, self.site.pod.launches.of(&self.container.name));
        let mut own_writers = HashMap::<_, usize>::default();
        mounts
            .iter()
            .filter(|mount| !mount.read_only)
            .for_each(|mount| *own_writers.entry(&mount.name).or_default() += 1);
        let of_operator = VolumeFiles { files: FileSystem::with_root(None, true), writable: None, writers: None };
        let (mut systems, mut all) = (HashMap::default(), Vec::new());
        for (index, mount) in mounts.iter().enumerate() {
            let volume = volumes.0.get(mount.name.as_str()).unwrap_or(&of_operator);
            let is_shared = volume.writers > Some(own_writers.get(&mount.name).copied().unwrap_or(0));
            let files = || FileSystem { is_open: volume.files.is_open || is_shared, ..volume.files.clone() };
            let mut system = *systems.entry(&mount.name).or_insert_with(|| self.tree.add(files()));
            let part = match launch.sub_path(index) {
                None => Some(mount.sub_path.as_str()),
                Some(Expanded::Undefined { name, .. }) => {
                    return Err(Halt::Stop(StartFailure::UndefinedInSubPath { mount: index, name: name.clone() }));
                }
                Some(expanded) => expanded.text(),
            };
            // The kubelet's own links start with two dots.
            let root = part.filter(|part| !part.starts_with("..")).map(cleaned);
            match &root {
                // The kubelet makes a missing `subPath`, as a folder.
                Some(root) if matches!(self.tree.systems[system].get(root), Lookup::Absent) => {
                    let made = self.tree.systems[system].make(root, new_folder(0o777), 0o777);
                    made.ok_or(Halt::Stop(StartFailure::SubPathBelowFile { mount: index, name: mount.name.clone() }))?;
                }
                Some(_) => {}
                None => system = self.tree.add(FileSystem::with_root(None, true)),
            }
            let writable = if mount.read_only { Some(false) } else { volume.writable };
            let (root, is_read_only) = (root.unwrap_or_default(), writable == Some(false));
            let mounted = Mounted { system, root, is_read_only, index: Some(index), writable };
            all.push((cleaned(&mount.mount_path), MountPurpose::Volume(index), mounted));
        }
        Ok(all)
    }

    fn mount(&mut self, path: &str, purpose: MountPurpose, mounted: Mounted) -> Result<(), Halt> {
        let is_folder = match self.tree.systems[mounted.system].get(&mounted.root) {
            Lookup::Found(entry) => Some(entry.kind == EntryKind::Folder),
            _ => None,
        };
        let at = self.prepare(path, purpose, is_folder)?;
        self.tree.attach(at, mounted);
        Ok(())
    }

    /// Finds or makes a folder or a file at `path`, and returns where that is. `None` is whichever is there.
    fn prepare(&mut self, path: &str, purpose: MountPurpose, is_folder: Option<bool>) -> Result<String, Halt> {
        let walk = self.tree.walk(path);
        let fail = |fault| {
            Err(Halt::Stop(StartFailure::Mount {
                purpose,
                path: if path.is_empty() { "/" } else { path }.into(),
                fault,
            }))
        };
        let name = |index: usize| &self.container.volume_mounts[index].name;
        let own = if let MountPurpose::Volume(index) = purpose { Some(name(index)) } else { None };
        let (is_mount, is_closed) =
            (purpose != MountPurpose::WorkingDirectory, walk.mount.is_read_only || walk.system.is_of_kernel);
        if let Some(file) = &walk.blocked_by {
            return fail(MountFault::BelowFile(file.into()));
        }
        match (walk.end, is_folder) {
            _ if is_mount && walk.path.is_empty() => return fail(MountFault::AtRoot),
            _ if is_mount && walk.mount.system == PROC => {
                let inner = walk.path.strip_prefix("/proc/");
                let is_allowed = match inner {
                    Some(inner) => IN_PROC.contains(&inner) && is_folder != Some(true),
                    None => own.is_some_and(|name| self.is_host_path(name)),
                };
                if !is_allowed && self.site.runtime == Runtime::CriO {
                    return Err(Halt::Doubt(
                        "whether the nodes run crun, since runc refuses a mount in `/proc`".into(),
                    ));
                } else if !is_allowed {
                    return fail(MountFault::InProc);
                }
            }
            (Lookup::Found(entry), Some(true)) if entry.kind != EntryKind::Folder => {
                return fail(MountFault::FolderOverFile);
            }
            (Lookup::Found(entry), Some(false)) if entry.kind == EntryKind::Folder => {
                return fail(MountFault::FileOverFolder);
            }
            (Lookup::Found(entry), None) if entry.kind != EntryKind::Folder => {
                self.assumptions
                    .extend(own.map(|name| format!("assumed: volume `{name}` has a file to mount at `{path}`")));
            }
            (Lookup::Absent, _) if is_closed => return fail(MountFault::ReadOnly { mount: walk.mount.index }),
            (Lookup::Absent, _) => {
                let (system, inner, at) = (walk.mount.system, walk.inner_path(), walk.path);
                let entry: ImageEntry = if is_folder == Some(false) { opaque_file(0o644) } else { new_folder(0o755) };
                if is_mount {
                    self.tree.systems[system].make(&inner, entry, 0o755);
                }
                return Ok(at);
            }
            _ if walk.mount.system == SYS && walk.path.split('/').nth(2).is_some_and(|top| !IN_SYS.contains(&top)) => {
                return fail(MountFault::ReadOnly { mount: None });
            }
            // Nothing but another pod's start would have made these.
            (Lookup::Unknown, _)
                if is_closed && matches!(purpose, MountPurpose::Token | MountPurpose::TerminationMessage) =>
            {
                let holder = walk
                    .mount
                    .index
                    .map_or("the node".into(), |index| format!("the read-only volume `{}`", name(index)));
                self.risk = Some(format!("whether {holder} has `{path}`, which the runtime cannot make there"));
            }
            (Lookup::Unknown, _) if is_closed => {
                let holder = walk.mount.index.map(|index| format!("volume `{}`", name(index)));
                let holder = holder.or_else(|| (walk.mount.system == SYS).then(|| "the node".into()));
                self.assumptions
                    .extend(holder.map(|holder| format!("assumed: {holder} has `{path}`, which cannot be made there")));
            }
            _ => {}
        }
        Ok(walk.path)
    }

    fn is_host_path(&self, name: &str) -> bool {
        let mut volumes = self.site.pod.spec.volumes.iter();
        volumes.any(|volume| volume.name == name && matches!(volume.source, VolumeSource::HostPath(_)))
    }
}
