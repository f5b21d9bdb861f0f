//! Whether each container starts, and what its first process is and may do: the kubelet, the runtime and the kernel.

mod bounds;
mod cure;
mod edited;
mod execution;
mod folder;
mod guard;
mod identity;
mod mounts;
mod problem;
mod sysctls;
mod writing;

use clearance_cluster::{Runtime, View};
use clearance_model::{
    Object,
    capability::CapabilitySet,
    image::{Image, ImageFiles, Program},
    launch::SearchPath,
    pod::{Container, ContainerSlot, Pod},
    workload::Workload,
};
pub use folder::Folder;
pub use guard::{Edits, guard, guard_under, least_reachable};
pub use problem::{StartFailure, StartProblem};
pub use sysctls::{SysctlPermission, sysctls};

use self::{identity::ProcessIdentity, mounts::Mounts};

/// The first process of one container. `None` is an answer that needs more than is known.
#[derive(Debug)]
pub struct ContainerStart<'a> {
    pub slot: ContainerSlot,
    pub container: &'a Container,
    pub image: Option<&'a Image>,
    pub starts: Option<bool>,
    pub stop: Option<StartFailure>,
    /// Why `starts` is not known although the image is.
    pub doubt: Option<String>,
    pub uid: Option<i64>,
    pub gid: Option<i64>,
    pub groups: Option<Vec<i64>>,
    /// The effective ones.
    pub capabilities: Option<CapabilitySet>,
    pub folders: Option<Vec<Folder>>,
    site: PodOnNode<'a>,
    /// The most that any process of the container can hold.
    bounding: CapabilitySet,
    /// What goes wrong once the first process runs.
    aftermath: Option<StartProblem>,
}

/// What the containers of a pod have in common.
#[derive(Clone, Copy, Debug)]
struct PodOnNode<'a> {
    view: View<'a>,
    workload: &'a Object<Workload>,
    pod: &'a Pod,
    runtime: Runtime,
    /// The lowest port that takes no capability.
    first_open_port: i32,
}

impl PodOnNode<'_> {
    /// The position of a volume in the manifest.
    fn written_volume(&self, name: &str) -> Option<usize> {
        self.workload.pod.spec.volumes.iter().position(|volume| volume.name == name)
    }
}

/// Each container of `pod`, which is the workload's as admission leaves it.
pub fn containers<'a>(
    view: View<'a>,
    workload: &'a Object<Workload>,
    pod: &'a Pod,
) -> impl Iterator<Item = ContainerStart<'a>> {
    let runtime = view.runtime();
    let site = PodOnNode { view, workload, pod, runtime, first_open_port: bounds::first_open_port(pod, runtime) };
    let refused = sysctls(pod, view.kube_version).find(|(_, _, consent)| *consent != SysctlPermission::Needed);
    let awaits_consent = sysctls(pod, view.kube_version).next().map(|(_, name, _)| name);
    let mounts = view.settings.images.as_ref().map(|_| mounts::VolumesByName::new(pod));
    pod.containers().map(move |(slot, container)| {
        let mut start = ContainerStart::unknown(site, slot, container);
        if pod.is_windows() {
            return start;
        }
        start.run(mounts.as_ref());
        if let Some((index, name, consent)) = refused {
            start.stop = Some(StartFailure::Sysctl {
                index,
                name: name.into(),
                is_of_host: consent == SysctlPermission::OfHost,
            });
        }
        if start.stop.is_some() {
            (start.starts, start.doubt) = (Some(false), None);
        } else if let Some(name) = awaits_consent.filter(|_| start.starts.is_some()) {
            (start.starts, start.doubt) = (None, Some(format!("whether the kubelet allows sysctl `{name}`")));
        }
        start
    })
}

impl<'a> ContainerStart<'a> {
    fn unknown(site: PodOnNode<'a>, slot: ContainerSlot, container: &'a Container) -> Self {
        Self {
            slot,
            container,
            image: None,
            starts: None,
            stop: None,
            doubt: None,
            uid: None,
            gid: None,
            groups: None,
            capabilities: None,
            folders: None,
            site,
            bounding: CapabilitySet::ALL,
            aftermath: None,
        }
    }

    fn run(&mut self, volumes: Option<&mounts::VolumesByName<'a>>) {
        let (PodOnNode { view, workload, pod, runtime, .. }, container) = (self.site, self.container);
        let (launches, architecture) = (&pod.launches, pod.launches.architecture.as_deref());
        self.image =
            view.cluster.settings.images.as_deref().and_then(|images| images.get(&container.image, architecture));
        self.bounding = bounds::capabilities(&container.security_context, runtime);
        self.stop = identity::refusal(pod, container, self.image);
        let ProcessIdentity { uid, gid, groups } = ProcessIdentity::of(pod, container, self.image);
        (self.uid, self.gid, self.groups) = (uid, gid, groups);
        self.capabilities = (uid == Some(0) || self.bounding.is_empty()).then_some(self.bounding);

        let (Some(image), Some(volumes), None) = (self.image, volumes, &self.stop) else { return };
        let Some(files) = &image.files else {
            self.doubt = Some("the image's files, which a Dockerfile does not show".into());
            return;
        };
        if let Some(wanted) = architecture.filter(|wanted| image.architecture != *wanted) {
            self.stop = image
                .pulled
                .then(|| StartFailure::Architecture { wanted: wanted.into(), built: image.architecture.clone() });
            self.doubt = Some(format!("the image's build for {wanted}, and this copy is for {}", image.architecture));
            return;
        }
        let may_execute_from = |volume: &str| launches.may_execute_from(volume);
        let mounts = Mounts::new(volumes, container, files, may_execute_from);
        let program = Program::of(pod, container, image);
        let launch = launches.of(&container.name);
        let knows_search_path = launch.is_none_or(|launch| launch.search_path != SearchPath::Unknown);
        let process = if workload.is_stored() && view.snapshot().is_some() {
            self.doubt = Some("its command, which is not read from a cluster".into());
            None
        } else {
            execution::run(self, files, &program, &mounts, knows_search_path)
        };
        if self.stop.is_none() {
            self.folders = writing::all(self, image, &program, &mounts, process);
        }
    }

    pub fn files(&self) -> Option<&'a ImageFiles> {
        self.image?.files.as_ref()
    }

    /// Whether the first process can listen on `port`.
    pub fn can_bind(&self, port: i32) -> Option<bool> {
        match self.capabilities {
            _ if self.site.pod.is_windows() => None,
            _ if port >= self.site.first_open_port => Some(true),
            Some(held) => Some(held.overlaps(CapabilitySet::NET_BIND_SERVICE)),
            None => (!self.bounding.overlaps(CapabilitySet::NET_BIND_SERVICE)).then_some(false),
        }
    }

    /// What a process of a user other than root can gain from the image's files. `None` without those.
    pub fn gainable(&self) -> Option<CapabilitySet> {
        self.files().map(|files| files.capabilities & self.bounding)
    }

    /// Whether no file of the image permits a capability that the container lacks.
    pub(crate) fn keeps_file_capabilities(&self) -> bool {
        self.files().is_some_and(|files| (files.capabilities - self.bounding).is_empty())
    }

    /// Whether the user wrote this container, and no policy added it.
    pub fn is_written(&self) -> bool {
        self.site.workload.pod.container(self.slot).is_some_and(|written| written.name == self.container.name)
    }

    /// The declared ports that no process of the container can be expected to bind, with their positions.
    pub fn closed_ports(&self) -> impl Iterator<Item = (usize, i32)> {
        let may_gain = self.gainable().is_some_and(|gainable| gainable.overlaps(CapabilitySet::NET_BIND_SERVICE));
        let ports = self.container.ports.iter().map(|port| port.container_port).enumerate();
        ports.filter(move |(_, port)| *port > 0 && !may_gain && self.can_bind(*port) == Some(false))
    }

    /// All that is known to go wrong, from the worst.
    pub fn problems(&self) -> Vec<StartProblem> {
        if let Some(stop) = &self.stop {
            return vec![StartProblem::Stop(stop.clone())];
        }
        let folders = self.folders.iter().flatten().filter(|folder| folder.is_meant && folder.writable == Some(false));
        let ports = self.closed_ports().map(|(index, number)| StartProblem::Port { index, number });
        self.aftermath.iter().cloned().chain(folders.cloned().map(StartProblem::Folder)).chain(ports).collect()
    }
}
