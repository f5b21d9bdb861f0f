//! What the kubelet does to each volume of a pod that has an `fsGroup`.

mod available;
mod azure_files;
mod binding;
pub mod entry;
mod outcome;
pub mod protection;
mod storage;

pub use binding::StorageBinding;
use clearance_access::node_authorizer::references::ephemeral_claim;
use clearance_cluster::View;
use clearance_model::{
    Object,
    data::{
        drivers::PluginKind,
        volume_features::{CHANGE_POLICY, MOUNT_GROUP, WALKS_INLINE, WALKS_ONE_POD},
    },
    pod::{Container, ContainerSlot, Pod, VolumeMount},
    route,
    route::Route,
    storage::FsGroupPolicy,
    volume::{Volume, VolumeSource},
    workload::Workload,
};
use compact_str::format_compact;
use foldhash::HashSet;
pub use outcome::{MissingStorage, Ownership, Reason};
pub use storage::{CsiStorage, DriverFacts, Storage};

/// One volume of a pod, followed to its storage.
#[derive(Clone, Debug)]
pub struct PodVolume<'c> {
    pub name: &'c str,
    declared: Declared,
    /// `None` for a volume that the pod spells out itself.
    pub binding: Option<Box<StorageBinding<'c>>>,
    pub storage: Storage<'c>,
    /// The flag of the pod's volume. A mount's or a PersistentVolume's own does not stop the walk.
    pub read_only: bool,
    pub ownership: Ownership,
    pub reason: Reason<'c>,
}

#[derive(Clone, Copy, Debug)]
enum Declared {
    InPod(usize),
    AsClaimTemplate(usize),
}

/// What makes the volumes of two pods the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VolumeIdentity<'c> {
    /// A CSI driver and its handle, which several PersistentVolumes may share.
    Handle(&'c str, &'c str),
    /// A namespace and a claim's name.
    Claim(&'c str, &'c str),
}

/// Follows each volume of a workload. `admitted` is its pod as admission leaves it.
pub fn volumes<'c>(view: View<'c>, workload: &'c Object<Workload>, admitted: &Pod) -> Vec<PodVolume<'c>> {
    let (namespace, owner) = (workload.namespace(), workload.name());
    let templates = &workload.body.claim_templates;
    let replaced: HashSet<_> = templates.iter().map(|template| &template.metadata.name).collect();
    let in_pod = workload.body.pod.spec.volumes.iter().enumerate().filter(|(_, v)| !replaced.contains(&v.name));
    let in_pod = in_pod.map(|(index, volume)| PodVolume::in_pod(view, workload, index, volume));
    let from_templates = templates.iter().enumerate().map(|(index, template)| {
        let name = &template.metadata.name;
        let binding =
            StorageBinding::of_template(view, namespace, Some(&format_compact!("{name}-{owner}-0")), template);
        PodVolume::new(name, Declared::AsClaimTemplate(index), Storage::of_binding(view, &binding), Some(binding))
    });
    let mut volumes: Vec<_> = in_pod.chain(from_templates).collect();
    if admitted.spec.security_context.fs_group.is_some() {
        let mounted: HashSet<_> = mounts(admitted).map(|mount| mount.mount.name.as_str()).collect();
        for volume in &mut volumes {
            volume.reason = match () {
                () if admitted.is_windows() => Reason::Windows,
                () if !mounted.contains(volume.name) => Reason::NotMounted,
                () => volume.deciding_fact(view),
            };
            let by_driver = (volume.reason == Reason::MountGroup).then(|| azure_files::own_walk(view, volume));
            volume.ownership = by_driver.flatten().unwrap_or_else(|| ownership(view, volume.reason, admitted));
        }
    }
    volumes
}

fn ownership(view: View<'_>, reason: Reason<'_>, pod: &Pod) -> Ownership {
    match reason {
        Reason::Missing(_) => Ownership::Unknown,
        Reason::MountGroup => Ownership::Delegated,
        Reason::PodLocal => Ownership::Recursive,
        Reason::PluginWalks | Reason::PolicyFile | Reason::OneNodeWithFsType => {
            match pod.spec.security_context.fs_group_change_policy.as_deref() {
                Some("OnRootMismatch") if view.has(CHANGE_POLICY) => Ownership::OnRootMismatch,
                _ => Ownership::Recursive,
            }
        }
        _ => Ownership::None,
    }
}

impl<'c> PodVolume<'c> {
    fn new(name: &'c str, declared: Declared, storage: Storage<'c>, binding: Option<StorageBinding<'c>>) -> Self {
        let (ownership, reason) = (Ownership::None, Reason::NoFsGroup);
        Self { name, declared, binding: binding.map(Box::new), storage, read_only: false, ownership, reason }
    }

    fn in_pod(view: View<'c>, workload: &Object<Workload>, index: usize, volume: &'c Volume) -> Self {
        let namespace = workload.namespace();
        let (binding, read_only) = match &volume.source {
            VolumeSource::Claim(claim) => {
                (Some(StorageBinding::of_claim(view, namespace, &claim.claim_name)), claim.read_only)
            }
            VolumeSource::Ephemeral(template) => {
                // A controller's pods, and so their claims, have names of their own.
                let created = workload.is_pod().then(|| ephemeral_claim(workload, &volume.name));
                (Some(StorageBinding::of_template(view, namespace, created.as_deref(), template)), false)
            }
            VolumeSource::Csi(csi) => (None, csi.read_only),
            VolumeSource::Plugin(_, plugin) => (None, plugin.read_only),
            _ => (None, false),
        };
        let storage = match &binding {
            Some(binding) => Storage::of_binding(view, binding),
            None => Storage::of_source(view, &volume.source),
        };
        Self { read_only, ..Self::new(&volume.name, Declared::InPod(index), storage, binding) }
    }

    fn deciding_fact(&self, view: View<'_>) -> Reason<'c> {
        match self.storage {
            Storage::PodLocal(_) => Reason::PodLocal,
            Storage::Image | Storage::HostPath(_) => Reason::PluginIgnores,
            Storage::Unknown(missing) => Reason::Missing(missing),
            Storage::InTree(plugin) if plugin.kind == PluginKind::Share => Reason::PluginIgnores,
            Storage::InTree(plugin) if plugin.kind == PluginKind::MountGroup => Reason::MountGroup,
            Storage::Csi(csi)
                if csi.driver.traits.is_some_and(|traits| traits.mount_group) && view.has(MOUNT_GROUP) =>
            {
                Reason::MountGroup
            }
            _ if self.read_only => Reason::ReadOnly,
            Storage::Flex(driver) if driver.fs_group_policy() == Some(FsGroupPolicy::None) => Reason::PolicyNone,
            Storage::InTree(_) | Storage::Flex(_) => Reason::PluginWalks,
            Storage::Csi(csi) => self.csi_fact(view, csi),
        }
    }

    fn csi_fact(&self, view: View<'_>, csi: CsiStorage<'c>) -> Reason<'c> {
        let CsiStorage { driver, fs_type, .. } = csi;
        let has_fs_type = fs_type.map(|name| !name.is_empty()).or_else(|| driver.traits?.default_fs_type);
        match (driver.fs_group_policy(), self.outside_default_policy(view, csi), has_fs_type) {
            (None, ..) => Reason::Missing(MissingStorage::Driver(driver.name)),
            (Some(FsGroupPolicy::None), ..) => Reason::PolicyNone,
            (Some(FsGroupPolicy::File), ..) => Reason::PolicyFile,
            (_, Some(reason), _) => reason,
            (.., Some(true)) => Reason::OneNodeWithFsType,
            (.., Some(false)) => Reason::NoFsType,
            (.., None) => Reason::Missing(MissingStorage::FsType(driver.name)),
        }
    }

    /// Why the default `fsGroupPolicy` does not take this for a ReadWriteOnce volume.
    fn outside_default_policy(&self, view: View<'_>, csi: CsiStorage<'_>) -> Option<Reason<'c>> {
        let Some(binding) = &self.binding else {
            return (csi.migrated_from.is_none() && !view.has(WALKS_INLINE)).then_some(Reason::Inline);
        };
        // Migration makes every writable disk of this type ReadWriteOnce.
        let is_translated = csi.migrated_from.is_some_and(|plugin| plugin.key == "gcePersistentDisk")
            && binding.has_mode(&["ReadWriteMany", "ReadWriteOncePod"]);
        if is_translated || binding.has_mode(&["ReadWriteOnce"]) {
            None
        } else if binding.has_mode(&["ReadWriteOncePod"]) {
            (!view.has(WALKS_ONE_POD)).then_some(Reason::OnePod)
        } else {
            Some(Reason::ManyNodes)
        }
    }

    /// Whether the driver has a change policy of its own, and the kubelet no say.
    pub fn is_up_to_driver(&self) -> bool {
        self.reason == Reason::MountGroup && self.ownership != Ownership::Delegated
    }

    /// Why it has its ownership, in words.
    pub fn explanation(&self) -> String {
        match self.is_up_to_driver() {
            true => "with `protocol: nfs`, the driver walks the share by its own `fsGroupChangePolicy`".into(),
            false => self.reason.to_string(),
        }
    }

    /// Whether others use the same files: many nodes may mount the claim, or the pod names a network share itself.
    pub fn is_shared(&self) -> bool {
        match &self.binding {
            Some(binding) => !self.is_ephemeral() && binding.has_mode(&["ReadWriteMany", "ReadOnlyMany"]),
            None => self.storage.is_network_file_system(),
        }
    }

    /// Whether this is an `ephemeral` volume, whose claim comes and goes with the pod.
    pub fn is_ephemeral(&self) -> bool {
        matches!(self.declared, Declared::InPod(_)) && self.binding.as_ref().is_some_and(|b| b.template.is_some())
    }

    /// What this volume has in common with the same one in another pod. `None` if no other pod can claim it.
    pub fn identity(&self, namespace: &'c str) -> Option<VolumeIdentity<'c>> {
        let binding = self.binding.as_ref()?;
        let claim_name = binding.claim_name?;
        Some(
            match binding.volume.filter(|_| !binding.volume_is_assumed).map(|volume| &volume.body.spec.volume.source) {
                Some(VolumeSource::Csi(csi)) if !csi.volume_handle.is_empty() => {
                    VolumeIdentity::Handle(&csi.driver, &csi.volume_handle)
                }
                _ => VolumeIdentity::Claim(namespace, claim_name),
            },
        )
    }

    /// The route from the workload to where it declares this volume.
    pub fn route(&self, workload: &Object<Workload>) -> Route {
        match self.declared {
            Declared::InPod(index) => workload.pod_route(&route!["spec", "volumes", index]),
            Declared::AsClaimTemplate(index) => route!["spec", "volumeClaimTemplates", index],
        }
    }

    /// What the answer takes for granted, a sentence each.
    pub fn assumptions(&self) -> Vec<String> {
        if matches!(self.reason, Reason::NoFsGroup | Reason::Windows | Reason::NotMounted | Reason::ReadOnly) {
            return Vec::new();
        }
        let guessed = self.binding.as_ref().filter(|binding| binding.volume_is_assumed).and_then(|b| b.volume);
        let binding = guessed.map(|volume| format!("assumed: the claim binds to PersistentVolume `{}`", volume.name()));
        let driver = match self.storage {
            _ if self.ownership == Ownership::Unknown => None,
            Storage::InTree(plugin) if plugin.key == "local" => {
                Some("assumed: no other pod on the node has the `local` volume mounted, or the walk is skipped".into())
            }
            Storage::Flex(DriverFacts { name, traits: None, .. }) => {
                Some(format!("assumed: FlexVolume driver `{name}` does not answer `FSGroup: false`"))
            }
            Storage::Csi(csi) => csi_assumption(csi.driver, self.reason),
            _ => None,
        };
        binding.into_iter().chain(driver).collect()
    }
}

fn csi_assumption(driver: DriverFacts<'_>, reason: Reason<'_>) -> Option<String> {
    let name = driver.name;
    let source = if driver.is_configured { "as the configuration says" } else { "as its project ships it" };
    match (driver.object, driver.traits) {
        _ if reason == Reason::MountGroup => Some(format!("assumed: `{name}` has VOLUME_MOUNT_GROUP, {source}")),
        (None, Some(traits)) if !driver.has_default_policy => Some(format!(
            "assumed: `{name}` has `fsGroupPolicy: {:?}`, {source}; its CSIDriver is not in the input",
            traits.fs_group_policy
        )),
        (_, None) => Some(format!("assumed: `{name}` lacks VOLUME_MOUNT_GROUP, which no API object shows")),
        _ => None,
    }
}

/// One entry of a container's `volumeMounts`.
#[derive(Clone, Copy, Debug)]
pub struct Mount<'p> {
    pub slot: ContainerSlot,
    pub container: &'p Container,
    index: usize,
    pub mount: &'p VolumeMount,
}

impl Mount<'_> {
    /// The route from the pod to this entry.
    pub fn route(&self) -> Route {
        self.slot.route().to("volumeMounts").to(self.index)
    }
}

/// Every mount of every container.
pub fn mounts(pod: &Pod) -> impl Iterator<Item = Mount<'_>> {
    pod.containers().flat_map(|(slot, container)| {
        container.volume_mounts.iter().enumerate().map(move |(index, mount)| Mount { slot, container, index, mount })
    })
}
