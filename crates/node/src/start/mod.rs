//! Whether each container starts, and what its first process is and may do: the kubelet, the runtime and the kernel.

mod assumptions;
mod bounds;
mod creation;
mod cure;
mod edited;
mod execution;
mod folder;
mod guard;
mod identity;
mod problem;
mod reading;
mod sandbox;
mod site;
mod sysctls;
mod tree;
mod writing;

use std::{
    cell::{LazyCell, OnceCell},
    rc::Rc,
};

use clearance_cluster::View;
use clearance_model::{
    Object, Text,
    capability::CapabilitySet,
    data_source::DataVolume,
    image::{Image, ImageFiles, Program, USUAL_ARCHITECTURE},
    pod::{Container, ContainerSlot, Pod},
    workload::Workload,
};
pub use edited::edit_object;
pub use folder::Folder;
use foldhash::HashMap;
pub use guard::{Edits, guard, guard_under, least_reachable};
use itertools::Itertools;
pub use problem::{MountFault, MountPurpose, StartFailure, StartProblem};
pub use site::architecture;
pub use sysctls::{SysctlPermission, sysctls};

use self::{
    assumptions::Assumptions,
    identity::{Credentials, ProcessIdentity},
    problem::Halt,
    site::PodOnNode,
    tree::{TreeBuilder, Volumes},
    writing::Writer,
};
use crate::data;

const SHELLS: [&str; 3] = ["/bin/sh", "/bin/bash", "/usr/bin/env"];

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
    /// On the usual node, what is in doubt stops the container.
    pub is_at_risk: bool,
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
    aftermath: Vec<StartProblem>,
    /// What its mounts take for granted.
    assumed: Vec<String>,

    of_pod: Rc<PodCache<'a>>,
}

/// What is worked out once for all containers of a pod, when the first needs it.
#[derive(Debug, Default)]
struct PodCache<'a> {
    assumptions: OnceCell<Assumptions<'a>>,
    /// The volumes with a file that only root may read, by name.
    private_volumes: OnceCell<HashMap<&'a str, &'a DataVolume>>,
    /// An `fsGroup` may reach a volume that outlives the pod.
    has_lasting_volume: OnceCell<bool>,
}

/// Each container of `pod`, which is the workload's as admission leaves it.
pub fn containers<'a>(
    view: View<'a>,
    workload: &'a Object<Workload>,
    pod: &'a Pod,
) -> impl Iterator<Item = ContainerStart<'a>> {
    let site = PodOnNode::new(view, workload, pod);
    let (sandbox, of_pod) = (sandbox::create(site), Rc::default());
    // The first that each container lacks, and that the whole pod does.
    let missing = data::missing(view, workload, pod).into_iter().rev();
    let missing: HashMap<_, _> = missing.map(|one| (one.container.map(|slot| (slot.list, slot.index)), one)).collect();
    let volumes = LazyCell::new(move || Volumes::new(site));
    pod.containers().map(move |(slot, container)| {
        let mut start = ContainerStart::new(site, slot, container, Rc::clone(&of_pod));
        let lacking = missing.get(&None).or_else(|| missing.get(&Some((slot.list, slot.index))));
        start.meet(lacking.map_or(Ok(()), |one| StartFailure::Missing(one.clone().into()).stop()));
        if !pod.is_windows() {
            start.meet(sandbox.clone());
            start.run(&volumes);
        }
        start
    })
}

/// The programs that the executable scripts among a pod's keys name, which its images must be asked about.
pub fn interpreters(view: View<'_>, workload: &Object<Workload>, pod: &Pod) -> Vec<Text> {
    let (site, mut all) = (PodOnNode::new(view, workload, pod), Vec::new());
    for volume in &pod.launches.volumes {
        for (_, script) in tree::files_of(site, volume).0.iter().filter(|(_, file)| file.mode & 0o111 != 0) {
            // What is asked may be stored, and so takes nothing from a Secret.
            let named = if volume.has_secret() {
                SHELLS.map(Some)
            } else {
                [script.interpreter(), script.program_of_env(), None]
            };
            all.extend(named.into_iter().flatten().map(Text::from));
        }
    }
    all.into_iter().unique().collect()
}

impl<'a> ContainerStart<'a> {
    fn new(site: PodOnNode<'a>, slot: ContainerSlot, container: &'a Container, of_pod: Rc<PodCache<'a>>) -> Self {
        Self {
            slot,
            container,
            image: None,
            starts: None,
            stop: None,
            doubt: None,
            is_at_risk: false,
            uid: None,
            gid: None,
            groups: None,
            capabilities: None,
            folders: None,
            site,
            bounding: CapabilitySet::ALL,
            aftermath: Vec::new(),
            assumed: Vec::new(),
            of_pod,
        }
    }

    /// The first failure stands, and beats any doubt.
    fn meet(&mut self, outcome: Result<(), Halt>) {
        match outcome {
            _ if self.stop.is_some() => {}
            Err(Halt::Stop(StartFailure::GroupWithoutUser(_) | StartFailure::UndefinedInSubPath { .. }))
                if self.site.is_partial() =>
            {
                self.meet(Err(Halt::Doubt("what its operator adds to the pod".into())));
            }
            // What an operator is known to build leaves out such fields as `terminationMessagePath`.
            Err(
                Halt::Risk(_)
                | Halt::Stop(StartFailure::Mount {
                    purpose: MountPurpose::Token | MountPurpose::TerminationMessage, ..
                }),
            ) if self.site.workload.built().is_some() => {
                self.meet(Err(Halt::Doubt("what its operator adds to the pod".into())))
            }
            Err(Halt::Stop(stop)) => {
                (self.starts, self.stop, self.doubt, self.is_at_risk) = (Some(false), Some(stop), None, false)
            }
            Err(Halt::Risk(doubt)) if !self.is_at_risk => (self.doubt, self.is_at_risk) = (Some(doubt), true),
            Err(Halt::Doubt(doubt)) if self.doubt.is_none() && self.image.is_some() => self.doubt = Some(doubt),
            _ => {}
        }
    }

    fn run(&mut self, volumes: &LazyCell<Volumes<'a>, impl FnOnce() -> Volumes<'a>>) {
        let (site @ PodOnNode { view, pod, runtime, .. }, container, slot) = (self.site, self.container, self.slot);
        let images = view.cluster.settings.images.as_deref();
        self.image = images.and_then(|images| images.get(&container.image, architecture(view, pod)));
        self.bounding = bounds::capabilities(&container.security_context, runtime);
        let ProcessIdentity { uid, gid, groups } = ProcessIdentity::of(pod, container, self.image);
        (self.uid, self.gid, self.groups) = (uid, gid, groups);
        self.capabilities = (uid == Some(0) || self.bounding.is_empty()).then_some(self.bounding);
        if self.stop.is_none() {
            self.meet(sandbox::consent(site));
            self.meet(identity::refusal(pod, container, self.image).map_or(Ok(()), StartFailure::stop));
            self.meet(creation::create(site, slot, container));
            let context = &container.security_context;
            for (id, field, own) in [(uid, "runAsUser", context.run_as_user), (gid, "runAsGroup", context.run_as_group)]
            {
                self.meet(sandbox::map_id(site, id, || own.map_or(slot.route().to("image"), |_| slot.context(field))));
            }
        }
        let usable = self.usable_image();
        let image = usable.as_ref().ok().copied().flatten();
        self.meet(usable.map(drop));
        if self.stop.is_none() && (image.is_some() || tree::may_fail_without_image(site, container)) {
            let outcome = self.run_in_tree(volumes, image);
            self.meet(outcome);
        }
        if self.stop.is_none() && self.doubt.is_none() && image.is_some() {
            self.starts = Some(true);
        }
    }

    /// The image, if its files are those that the nodes will have.
    fn usable_image(&self) -> Result<Option<&'a Image>, Halt> {
        let Some(image) = self.image else { return Ok(None) };
        if image.files.is_none() {
            return Err(Halt::Doubt("the image's files, which a Dockerfile does not show".into()));
        }
        let (wanted, built) = (architecture(self.site.view, self.site.pod), &image.architecture);
        match wanted.unwrap_or(USUAL_ARCHITECTURE) {
            name if built == name || built.is_empty() => Ok(Some(image)),
            name if wanted.is_some() && image.pulled => {
                StartFailure::Architecture { wanted: name.into(), built: built.clone() }.stop()
            }
            name if wanted.is_some() => {
                Err(Halt::Risk(format!("the image's build for {name}, and this copy is for {built}")))
            }
            name => Err(Halt::Risk(format!(
                "whether the pod gets an {built} node, since the image has no build for {name}"
            ))),
        }
    }

    /// Without an image, only a failure counts.
    fn run_in_tree(&mut self, volumes: &Volumes<'a>, image: Option<&'a Image>) -> Result<(), Halt> {
        let (site @ PodOnNode { view, workload, pod, .. }, container) = (self.site, self.container);
        let program = Program::of(pod, container, image.unwrap_or(&Image::default()));
        creation::enter(site, &program.working_dir)?;
        let mut builder = TreeBuilder::new(site, container, image);
        builder.build(volumes, image, &program.working_dir)?;
        let TreeBuilder { tree, assumptions, risk, .. } = builder;
        self.meet(risk.map_or(Ok(()), |risk| Err(Halt::Risk(risk))));
        self.assumed = assumptions;
        let outcome = match () {
            () if workload.is_stored() && view.snapshot().is_some() => {
                Err(Halt::Doubt("its command, which is not read from a cluster".into()))
            }
            () => execution::run(self, &tree, &program, image),
        };
        if let (Some(image), Some(uid), Some(groups), false) =
            (image, self.uid, &self.groups, matches!(outcome, Err(Halt::Stop(_))))
        {
            let (uid, capabilities) =
                (*outcome.as_ref().unwrap_or(&uid), self.capabilities.unwrap_or(CapabilitySet::NONE));
            let process = Credentials { uid, groups, capabilities };
            let writer = Writer { start: self, image, program: &program, tree: &tree, process };
            let (folders, state) = (writer.folders(), writer.state_of_root());
            let closed = reading::closed_folders(self, &tree, &program, process);
            self.aftermath.extend(closed.into_iter().chain(state));
            self.folders = Some(folders);
        }
        outcome.map(drop)
    }

    /// What a start takes for granted, a sentence each: the objects and the parts of the node that no input shows.
    pub fn assumptions(&self) -> Vec<String> {
        // What a cluster has stored tells by itself whether it runs.
        if self.stop.is_some() || self.site.workload.is_stored() {
            return Vec::new();
        }
        let of_pod = self.of_pod.assumptions.get_or_init(|| Assumptions::new(self.site));
        of_pod.of(self.site, self.slot, self.container).into_iter().chain(self.assumed.clone()).unique().collect()
    }

    /// The mounted keys that the process may not read.
    pub fn unreadable_keys(&self) -> Vec<StartProblem> {
        if self.stop.is_some() || self.site.is_partial() { Vec::new() } else { reading::unreadable_keys(self) }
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

    /// Whether the manifest names it. Many images set one that their program never uses.
    pub fn names_working_directory(&self) -> bool {
        !self.site.pod.launches.of(&self.container.name).working_dir.is_empty()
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
        self.aftermath
            .iter()
            .cloned()
            .chain(self.unreadable_keys())
            .chain(folders.cloned().map(StartProblem::Folder))
            .chain(ports)
            .collect()
    }
}
